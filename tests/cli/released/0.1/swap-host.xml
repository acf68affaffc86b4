<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<domain type="kvm">
  <name>web</name>
  <genid/>
  <title>Größe &amp; “quotes”</title>
  <metadata>
    <zebram:vm xmlns:zebram="urn:zebram:vm" version="1" policy="zebra" guard-rows="2" fence-rows="6" swap="host" isolate="yes">
      <zebram:undo>
        <zebram:opened at="metadata"/>
        <zebram:added at="genid"/>
        <zebram:opened at="memoryBacking"/>
        <zebram:added at="memoryBacking/source"/>
        <zebram:changed at="memoryBacking/source" attribute="type" now="file"/>
        <zebram:added at="memoryBacking/access"/>
        <zebram:changed at="memoryBacking/access" attribute="mode" now="shared"/>
        <zebram:opened at="sysinfo[@type='fwcfg']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/manifest']"/>
        <zebram:opened at="qemu:commandline"/>
        <zebram:added at="qemu:commandline/qemu:env[@name='LD_PRELOAD']"/>
        <zebram:added at="devices/disk[serial='zebram-swap']"/>
        <zebram:added at="devices/shmem[@name='zebram-anchor-4b5e57f6eb2f42b9039b3d1e']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/gate']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/pass']"/>
      </zebram:undo>
    </zebram:vm>
  </metadata>
  <memory unit="GiB">4</memory>
  <currentMemory unit="GiB">3</currentMemory>
  <memoryBacking>
    <source type="file"/>
    <access mode="shared"/>
  </memoryBacking>
  <vcpu>2</vcpu>
  <sysinfo type="fwcfg">
    <entry name="opt/zebram/manifest" file="/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/manifest-needs-the-zebram-libvirt-hook"/>
    <entry name="opt/zebram/gate" file="/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/gate-needs-the-zebram-libvirt-hook"/>
    <entry name="opt/zebram/pass" file="/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/pass-withheld-by-zebram-see-the-system-log"/>
  </sysinfo>
  <os>
    <type arch="x86_64" machine="q35">hvm</type>
  </os>
  <devices>
    <!-- the root disk -->
    <disk type="file" device="disk">
      <source file="/var/lib/libvirt/images/web.qcow2"/>
      <target dev="vda" bus="virtio"/>
    </disk>
    <memballoon model="virtio" freePageReporting="on"/>
    <disk type="network" device="disk" snapshot="no">
      <driver name="qemu" type="raw" error_policy="report" discard="unmap"/>
      <source protocol="nbd">
        <host transport="unix" socket="/run/zebram/swapd/4b5e57f6eb2f42b9039b3d1e/socket"/>
      </source>
      <target dev="vdzz" bus="virtio"/>
      <serial>zebram-swap</serial>
    </disk>
    <shmem name="zebram-anchor-4b5e57f6eb2f42b9039b3d1e" role="peer">
      <model type="ivshmem-plain"/>
      <size unit="M">1</size>
    </shmem>
  </devices>
  <qemu:commandline xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
    <qemu:env name="LD_PRELOAD" value="/usr/lib/zebram/libzebram-node.so"/>
  </qemu:commandline>
</domain>
