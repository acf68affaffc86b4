<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<domain type="kvm">
  <name>web</name>
  <genid/>
  <title>Größe &amp; “quotes”</title>
  <metadata>
    <zebram:vm xmlns:zebram="urn:zebram:vm" version="1" policy="zebra" guard-rows="1" fence-rows="4" swap="guest" split="yes">
      <zebram:undo>
        <zebram:opened at="metadata"/>
        <zebram:added at="genid"/>
        <zebram:opened at="memoryBacking"/>
        <zebram:added at="memoryBacking/source"/>
        <zebram:changed at="memoryBacking/source" attribute="type" now="file"/>
        <zebram:added at="memoryBacking/access"/>
        <zebram:changed at="memoryBacking/access" attribute="mode" now="shared"/>
        <zebram:resized at="memory" was="4" now="2097152" unit="GiB"/>
        <zebram:resized at="currentMemory" was="3" now="1572864" unit="GiB"/>
        <zebram:opened at="sysinfo[@type='fwcfg']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/manifest']"/>
        <zebram:added at="devices/shmem[@name='zebram-4b5e57f6eb2f42b9039b3d1e']"/>
      </zebram:undo>
      <zebram:guard unit="M">2048</zebram:guard>
    </zebram:vm>
  </metadata>
  <memory unit="KiB">2097152</memory>
  <currentMemory unit="KiB">1572864</currentMemory>
  <memoryBacking>
    <source type="file"/>
    <access mode="shared"/>
  </memoryBacking>
  <vcpu>2</vcpu>
  <sysinfo type="fwcfg">
    <entry name="opt/zebram/manifest" file="/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/manifest-needs-the-zebram-libvirt-hook"/>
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
    <shmem name="zebram-4b5e57f6eb2f42b9039b3d1e" role="master">
      <model type="ivshmem-plain"/>
      <size unit="M">2048</size>
    </shmem>
  </devices>
</domain>
