<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<domain type="kvm">
  <name>web</name>
  <title>Größe &amp; “quotes”</title>
  <metadata>
    <zebram:vm xmlns:zebram="urn:zebram:vm" version="1" policy="none" throttle="yes" tenant="acme" best-effort="yes">
      <zebram:undo>
        <zebram:opened at="metadata"/>
        <zebram:opened at="sysinfo[@type='fwcfg']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/manifest']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/gate']"/>
        <zebram:added at="sysinfo[@type='fwcfg']/entry[@name='opt/zebram/pass']"/>
      </zebram:undo>
    </zebram:vm>
  </metadata>
  <memory unit="GiB">4</memory>
  <currentMemory unit="GiB">3</currentMemory>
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
</domain>
