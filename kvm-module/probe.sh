# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=sh
# Usage: sh probe.sh KERNEL-SOURCE
#
# Distributions backport changes, so a version number does not tell which interfaces a kernel has.
# The compat headers beside this script therefore ask, each time with a line of this form:
#
#	/* Probe NAME in HEADER for PATTERN */
#
# For each extended regular expression that is found in its header, this prints -DNAME.

set -eu
tree=$1

if [ ! -e "$tree/include/linux/kernel.h" ]; then
	echo "$0: '$tree' does not hold a kernel's headers" >&2
	exit 1
fi

sed -n 's|^/\* Probe \([A-Z0-9_]*\) in \([^ ]*\) for \(.*\) \*/$|\1 \2 \3|p' "${0%/*}"/compat*.h |
	while read -r name header pattern; do
		if grep -qsE -e "$pattern" "$tree/include/$header" "$tree/arch/x86/include/$header"; then
			echo "-D$name"
		fi
	done
