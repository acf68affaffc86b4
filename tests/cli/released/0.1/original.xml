<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<domain type='kvm'>
  <name>web</name>
  <title>Größe &amp; “quotes”</title>
  <memory unit='GiB'>4</memory>
  <currentMemory unit='GiB'>3</currentMemory>
  <vcpu>2</vcpu>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
  </os>
  <devices>
    <!-- the root disk -->
    <disk type='file' device='disk'>
      <source file='/var/lib/libvirt/images/web.qcow2'/>
      <target dev='vda' bus='virtio'/>
    </disk>
    <memballoon model='virtio' freePageReporting='on'/>
  </devices>
</domain>
