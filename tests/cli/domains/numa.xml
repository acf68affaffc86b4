<!-- SPDX-License-Identifier: GPL-2.0-or-later -->
<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>database</name>
  <uuid>6f1c0d52-8a3e-4b7d-9c21-5e0a7b3f4d18</uuid>
  <metadata>
    <app:owner xmlns:app='urn:example:app' team='storage'/>
  </metadata>
  <maxMemory slots='4' unit='GiB'>16</maxMemory>
  <memory unit='GiB'>4</memory>
  <memoryBacking>
    <hugepages>
      <page size='2' unit='M' nodeset='0'/>
    </hugepages>
    <nosharepages/>
    <source type='memfd'/>
    <access mode='private'/>
  </memoryBacking>
  <vcpu>4</vcpu>
  <sysinfo type='fwcfg'>
    <entry name='opt/com.example/role'>primary</entry>
  </sysinfo>
  <os>
    <type arch='x86_64' machine='pc'>hvm</type>
  </os>
  <cpu>
    <numa>
      <cell id='1' cpus='2-3' memory='1024' unit='MiB' memAccess='private'/>
      <cell id='0' cpus='0-1' memory='2' unit='GiB'/>
    </numa>
  </cpu>
  <devices>
    <hostdev mode='subsystem' type='pci' managed='yes'>
      <source>
        <address domain='0x0000' bus='0x41' slot='0x00' function='0x0'/>
      </source>
    </hostdev>
    <memory model='dimm' access='private'>
      <source>
        <pagesize unit='KiB'>2048</pagesize>
      </source>
      <target>
        <size unit='GiB'>1</size>
        <node>1</node>
      </target>
    </memory>
  </devices>
  <qemu:commandline>
    <qemu:arg value='-overcommit'/>
    <qemu:arg value='cpu-pm=on'/>
  </qemu:commandline>
</domain>
