#!/busybox sh
# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-or-later
# Init of every lab machine's initramfs: mounts the disks, lays the project over
# the root, and hands over to the program that lab_init= names. If it exits, the
# kernel panics, and the harness shows the console.
set -e

wait_for() {
	until "$@"; do sleep 0.05; done
}

# Sets $device to the node whose sysfs attribute, one of the files $2..., reads $1.
find_device() {
	local wanted=$1 file value
	shift
	for file; do
		value=
		[ -e "$file" ] && { read -r value <"$file" || :; }
		file=${file%/*}
		device=/dev/${file##*/}
		[ "$value" = "$wanted" ] && return
	done
	return 1
}

find_disk() {
	find_device "$1" /sys/block/*/serial
}

find_port() {
	find_device "$1" /sys/class/virtio-ports/*/name
}

# The shell finds its other applets through /proc/self/exe.
/busybox mkdir -p /dev /proc /sys /root
/busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev
mount -t sysfs sys /sys
echo "zebram-lab: init" >/dev/console
for module in /modules/*; do
	# The debug kernel has its drivers built in.
	[ -e "$module" ] || break
	# The fast checksum refuses an old CPU, and the generic one then serves.
	insmod "$module" || [ -z "${module##*crc32c-intel*}" ]
done

wait_for find_disk lab-root
mount -t ext4 -o noatime,nobarrier "$device" /root
modules=usr/lib/modules/$(uname -r)
# The index that DKMS left has its modules too.
[ ! -d "/root/$modules/updates/dkms" ] || rm "/overlay/$modules"/modules.*
cp -af /overlay/. /root
rm -r /overlay /modules
wait_for find_disk lab-modules
mount -t ext4 -o ro "$device" "/root/$modules/kernel"
wait_for find_port zebram-lab
ln -s "$device" /dev/zebram-lab

mkdir /dev/pts /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mount -t devpts -o gid=5,mode=620 devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs -o mode=755 run /root/run
for folder in /dev /sys /proc; do
	mount -o move $folder /root$folder
done
exec /busybox switch_root /root "${lab_init:?}"
