<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<domain type="kvm">
  <name>web</name>
  <genid/>
  <title>Größe &amp; “quotes”</title>
  <metadata>
    <zebram:vm xmlns:zebram="urn:zebram:vm" version="1" policy="fenced" fence-rows="4" strict="yes" no-prefetch="yes">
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
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/gate']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/pass']"/>
        <zebram:opened at="qemu:commandline"/>
        <zebram:added at="qemu:commandline/qemu:arg[@value='aux-ram-file=/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/ram/aux.ram']"/>
        <zebram:added at="qemu:commandline/qemu:arg[@value='-machine'][following-sibling::*[1]/@value='aux-ram-file=/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/ram/aux.ram']"/>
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
  </devices>
  <qemu:commandline xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
    <qemu:arg value="-machine"/>
    <qemu:arg value="aux-ram-file=/run/zebram/vm/4b5e57f6eb2f42b9039b3d1e/ram/aux.ram"/>
  </qemu:commandline>
</domain>
