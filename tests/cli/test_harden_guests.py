# SPDX-License-Identifier: GPL-2.0-or-later
"""zebram harden fits its work to the guest: machine type, firmware, address bits and devices."""

import random
import re
import xml.etree.ElementTree as ET

import pytest

from cli.test_harden import OURS, QEMU, canonical, is_valid, through_libvirt

ADDRESS = "<source><address domain='0' bus='7' slot='0' function='0'/></source>"
HOSTDEV = f"<hostdev mode='subsystem' type='pci'>{ADDRESS}</hostdev>"
NETWORK = "<interface type='network'><source network='functions'/></interface>"
FUNCTION = (
    "<interface type='hostdev'><source><address type='pci' bus='9' slot='1'/></source></interface>"
)
VDPA = "<interface type='vdpa'><source dev='/dev/vhost-vdpa-1'/></interface>"
VDPA_DISK = "<disk type='vhostvdpa'><source dev='/dev/vhost-vdpa-2'/><target dev='vdc'/></disk>"
VIRTIOFS = "<filesystem><driver type='virtiofs'/><source dir='/a'/><target dir='a'/></filesystem>"
VHOST_USER = (
    "<interface type='vhostuser'><source type='unix' path='/a' mode='client'/>"
    "<model type='virtio'/></interface>"
)
SHMEM = "<shmem name='frames'><model type='ivshmem-plain'/><size unit='M'>32</size></shmem>"
HYPERV = "<acpi/><hyperv><vapic state='on'/></hyperv>"


def domain(gib=4, machine="pc-q35-6.2", **parts):
    """`parts` has the text of devices, features, cpu, more, firmware and arch."""
    features = parts.get("features", "<acpi/>")
    return (
        f"<domain type='kvm'><name>vm</name><memory unit='GiB'>{gib}</memory>"
        f"{parts.get('more', '')}<os {parts.get('firmware', '')}>"
        f"<type arch='{parts.get('arch', 'x86_64')}' machine='{machine}'>hvm</type></os>"
        f"{features and f'<features>{features}</features>'}{parts.get('cpu', '')}"
        f"<devices><memballoon model='none'/>{parts.get('devices', '')}</devices></domain>"
    )


def uefi(gib, **parts):
    return domain(gib, firmware="firmware='efi'", **parts)


def bits(count, model="EPYC"):
    return f"<cpu><model>{model}</model><maxphysaddr mode='emulate' bits='{count}'/></cpu>"


def limits(hard, swap=None):
    both = f"<swap_hard_limit unit='G'>{swap}</swap_hard_limit>" if swap else ""
    return f"<memtune><hard_limit unit='G'>{hard}</hard_limit>{both}</memtune>"


def system(name):
    osinfo = "http://libosinfo.org/xmlns/libvirt/domain/1.0"
    element = f"<o:libosinfo xmlns:o='{osinfo}'><o:os id='http://{name}'/></o:libosinfo>"
    return f"<metadata>{element}</metadata>"


def adding(xml, device):
    return xml.replace("</devices>", f"{device}</devices>", 1)


def find(xml, path):
    return ET.fromstring(xml).find(path)


def gib_of(xml, path):
    size = find(xml, path)
    return int(size.text) << {"K": 10, "M": 20, "G": 30}[size.get("unit")[0]] >> 30


def guard_gib(xml):
    ours = [s for s in ET.fromstring(xml).iter("shmem") if s.get("role") == "master"]
    return int(ours[0].findtext("size")) >> 10 if ours else 0


@pytest.fixture
def harden(zebram):
    """The XML and the unusual notices, after the checks that hold for every accepted VM."""

    def run(xml, *options):
        done = zebram("harden", *options, stdin=xml)
        assert zebram("harden", stdin=done.stdout).stdout == done.stdout
        assert canonical(zebram("harden", "--undo", stdin=done.stdout).stdout) == canonical(xml)
        zebram("hook", "vm", "prepare", stdin=done.stdout)
        return done.stdout, re.sub(".* of the pool.*\n", "", done.stderr)

    return run


WINDOW = f"<qemu:commandline {QEMU}><qemu:arg value='-fw_cfg'/>"
WINDOW += "<qemu:arg value='opt/ovmf/X-PciMmio64Mb,string=131072'/></qemu:commandline>"
HOT_PLUG = "<maxMemory slots='4' unit='G'>44</maxMemory>"
SIZES = {
    "36 bits": (domain(20, cpu=bits(36)), 16, True),
    "36 bits and little RAM": (domain(12, cpu=bits(36)), 16, False),
    "36 bits and slots": (domain(12, cpu=bits(36), more=HOT_PLUG), 4, True),
    "39 bits": (domain(130, "pc", cpu=bits(39)), 128, True),
    "default bits": (domain(300), 256, True),
    "default bits suffice": (domain(256), 256, False),
    "many bits": (domain(600, cpu=bits(46)), 1024, False),
    "uefi": (uefi(17), 16, True),
    "small uefi": (uefi(16), 16, False),
    "uefi with many bits": (uefi(200, cpu=bits(46)), 256, False),
    "uefi without 1 GiB pages": (uefi(200, cpu=bits(46, "qemu64")), 64, True),
    "uefi with the host's bits": (uefi(32, cpu="<cpu mode='host-passthrough'/>"), 32, False),
    "uefi with a wider window": (uefi(64, cpu=WINDOW), 64, False),
    "flash": (domain(24).replace("</os>", "<loader type='pflash'>/a</loader></os>"), 16, True),
}


@pytest.mark.parametrize("kind", SIZES)
def test_the_guard_device_is_cut_to_what_the_guest_can_map(harden, kind):
    xml, gib, is_cut = SIZES[kind]
    hardened, told = harden(xml)
    assert guard_gib(hardened) == gib
    assert f"cut to {gib} GiB" in told if is_cut else not told


def test_a_guest_without_addresses_gets_no_device(zebram, harden):
    full = domain(62, "pc", cpu=bits(36))
    hardened, told = harden(full)
    assert not guard_gib(hardened) and "no addresses" in told
    assert "--swap none" in zebram("harden", "--swap=guest", stdin=full, status=1).stderr
    assert guard_gib(harden(full, "--split")[0]) == 8


def test_a_device_that_may_have_been_saved_keeps_its_size(zebram, harden):
    narrowed = harden(domain(40, cpu=bits(46)))[0].replace('bits="46"', 'bits="36"')
    widened = harden(domain(40, cpu=bits(36)))[0].replace('bits="36"', 'bits="46"')
    for options in [], ["--allow-uncovered"], ["--fence-rows=9"]:
        done = zebram("harden", *options, stdin=narrowed)
        assert guard_gib(done.stdout) == 64 and "--undo" in done.stderr
        assert guard_gib(zebram("harden", *options, stdin=widened).stdout) == 8
    zebram("hook", "vm", "prepare", stdin=narrowed)
    assert guard_gib(harden(zebram("harden", "--undo", stdin=widened).stdout)[0]) == 64


@pytest.mark.parametrize(
    ("options", "swap", "device"),
    [
        ("--guard-rows=2", "8 GiB", 8),
        ("--guard-rows=3", "12 GiB", 16),
        ("--guard-rows=20", "32 GiB", 32),
        ("--guard-rows=2 --swap-size=ram", "4 GiB", 4),
        ("--guard-rows=2 --swap-size=all", r"14\.\d+ GiB", 16),
    ],
)
def test_wider_stripes_give_more_swap(harden, options, swap, device):
    hardened, told = harden(domain(4), *options.split())
    assert guard_gib(hardened) == device and re.search(f"can swap to {swap}", told)


def test_the_device_for_more_swap_is_cut_too(harden):
    hardened, told = harden(uefi(16), "--guard-rows=2")
    assert guard_gib(hardened) == 16 and "to swap to all 32 GiB" in told


def test_swap_from_before_its_size_was_a_setting_stays_until_asked(zebram, harden):
    older = harden(domain(4), "--guard-rows=2", "--swap-size=ram")[0]
    older = older.replace(' swap-size="ram"', "")
    assert "swap-size" not in older
    for options in [], ["--fence-rows=9"], ["--guard-rows=3"]:
        assert guard_gib(zebram("harden", *options, stdin=older).stdout) == 4
    assert guard_gib(zebram("harden", "--swap-size=portable", stdin=older).stdout) == 8


def test_all_swap_keeps_the_size_that_another_host_found(zebram, harden):
    ours = harden(domain(4), "--guard-rows=2", "--swap-size=all")[0]
    theirs = re.sub(r'percent="\d+"', 'percent="250"', ours)
    assert "can swap to 10 GiB" in zebram("harden", "--fence-rows=9", stdin=theirs).stderr


def test_a_size_of_swap_needs_swap(zebram):
    done = zebram("harden", "--swap=none", "--swap-size=all", stdin=domain(), status=2)
    assert "needs --swap guest or host" in done.stderr


@pytest.mark.parametrize(
    ("machine", "has_genid"),
    [(f"pc-{name}", False) for name in ("1.3", "i440fx-1.7", "i440fx-2.1", "q35-2.4")]
    + [(f"pc-i440fx-{name}", False) for name in ("trusty", "rhel7.2.0")]
    + [(f"pc-q35-{name}", True) for name in ("2.5", "2.10", "2.12", "10.0", "11.1", "rhel9.2.0")],
)
def test_genid_is_only_for_machines_that_have_it(harden, machine, has_genid):
    hardened, told = harden(domain(machine=machine))
    assert (find(hardened, "genid") is not None) == has_genid == (not told)


@pytest.mark.parametrize("machine", ["pc-i440fx-2.5", "pc-q35-2.8", "pc-q35-2.9"])
def test_genid_gives_way_where_fw_cfg_files_are_few(harden, machine):
    few, panic = not machine.endswith("9"), domain(machine=machine, devices="<panic/>")
    for hardened, told in harden(panic), harden(domain(machine=machine), "--no-prefetch"):
        assert (find(hardened, "genid") is None) == ("<genid/>" in told) == few
        assert "may abort" not in told
    assert ("may abort" in harden(panic, "--no-prefetch")[1]) == few


def test_acpi_is_added_for_the_guard_device_only(zebram, harden):
    for features in "", "<apic/>":
        assert find(harden(domain(features=features))[0], "features/acpi") is not None
        assert find(harden(domain(features=features), "--swap=none")[0], "features/acpi") is None
    earlier = harden(domain())[0].replace("<acpi/>", "")
    done = zebram("harden", "--fence-rows=9", stdin=earlier)
    assert find(done.stdout, "features/acpi") is None and "without ACPI" in done.stderr


@pytest.mark.parametrize(
    ("parts", "gib"),
    [
        ({"devices": HOSTDEV}, 15),
        ({"devices": HOSTDEV + FUNCTION}, 15),
        ({"devices": HOSTDEV + FUNCTION + "<iommu model='intel'/>"}, 29),
        ({"devices": VDPA + VDPA_DISK}, 29),
        ({"cpu": "<memoryBacking><locked/></memoryBacking>"}, 15),
        ({"devices": NETWORK}, 7),
    ],
)
def test_a_hard_limit_covers_what_is_pinned(harden, parts, gib):
    hardened, told = harden(domain(6, more=limits(7, 9), **parts))
    assert gib_of(hardened, "memtune/hard_limit") == gib
    assert gib_of(hardened, "memtune/swap_hard_limit") == gib + 2
    assert bool(told) == (gib > 7)
    ample, told = harden(domain(6, more=limits(30), **parts))
    assert gib_of(ample, "memtune/hard_limit") == 30 and not told


def test_hardening_again_sees_a_device_that_was_added(zebram, harden):
    later = adding(harden(domain(6, more=limits(7)))[0], HOSTDEV)
    assert gib_of(zebram("harden", stdin=later).stdout, "memtune/hard_limit") == 15
    later = adding(harden(domain())[0], VDPA_DISK)
    zebram("hook", "vm", "prepare", stdin=later)
    assert find(zebram("harden", stdin=later).stdout, "memoryBacking/locked") is not None


@pytest.mark.parametrize("device", [VDPA, VDPA_DISK, FUNCTION])
def test_devices_that_pin_are_treated_alike(zebram, harden, device):
    hardened, told = harden(domain(devices=device), "--throttle")
    assert find(hardened, "memoryBacking/locked") is not None and "DMA is not throttled" in told
    zebram("harden", "--strict", stdin=domain(devices=device), status=1)


@pytest.mark.parametrize("options", [[], ["--strict"]])
def test_a_network_may_turn_out_to_assign_a_device(zebram, harden, options):
    hardened = harden(domain(devices=NETWORK), *options)[0]
    live = re.sub("<interface.*</interface>", FUNCTION, hardened)
    assert find(hardened, "memoryBacking/locked") is None and live != hardened
    zebram("hook", "vm", "prepare", stdin=live)
    assert canonical(zebram("harden", stdin=live).stdout) == canonical(live)


@pytest.mark.parametrize(
    "parts",
    [
        {"more": system("microsoft.com/win/2k22")},
        {"features": HYPERV},
        {"features": "<hyperv mode='passthrough'/>"},
        {"cpu": "<clock offset='utc'><timer name='hypervclock' present='yes'/></clock>"},
    ],
)
def test_windows_gets_no_ivshmem_device_unless_it_is_asked_for(harden, parts):
    hardened, told = harden(domain(**parts))
    assert "<shmem" not in hardened and find(hardened, OURS).get("swap") == "none"
    assert "Windows" in told and "--swap none" in told
    for swap in "guest", "host":
        hardened, told = harden(domain(**parts), "--swap", swap)
        assert "<shmem" in hardened and "Looking Glass" in told
    assert not harden(domain(**parts), "--policy=fenced")[1]


@pytest.mark.parametrize(
    "parts",
    [
        {"more": system("debian.org/debian/12"), "features": HYPERV},
        {"features": "<hyperv><vendor_id state='on' value='x'/><vapic state='off'/></hyperv>"},
    ],
)
def test_linux_is_not_taken_for_windows(harden, parts):
    hardened, told = harden(domain(**parts))
    assert guard_gib(hardened) == 4 and not told


def test_blob_resources_are_turned_off_or_refused(zebram, harden):
    video = "<video><model type='virtio' blob='on'>{}</model></video>"
    hardened, told = harden(domain(devices=video.format("")))
    assert find(hardened, "devices/video/model").get("blob") == "off" and "blob" in told
    rendering = domain(devices=video.format("<acceleration accel3d='yes'/>"))
    assert "blob='off'" in zebram("harden", "--allow-uncovered", stdin=rendering, status=1).stderr
    harden(rendering.replace("'on'", "'off'"))


CELL = "<cpu><numa><cell id='0' cpus='0' memory='4' unit='G' memAccess='private'/></numa></cpu>"


def test_the_rules_cover_every_list_of_devices(zebram, harden, tmp_path):
    dimm = "<memory model='dimm' access='{}'><target><size unit='G'>1</size><node>0</node>"
    dimm += "</target></memory>"
    devices = f"{dimm.format('shared')}</devices><devices>{dimm.format('private')}{HOSTDEV}"
    xml = domain(6, cpu=CELL, more=HOT_PLUG, devices=devices)
    hardened = harden(xml)[0]
    assert 'access="private"' not in hardened and "<locked/>" in hardened
    undone = zebram("harden", "--undo", stdin=through_libvirt(hardened, tmp_path)).stdout
    assert re.findall(r' access="(\w+)"', undone) == ["shared", "private"]
    zebram("harden", stdin=domain(devices=f"</devices><devices>{SHMEM}"), status=1)


@pytest.mark.parametrize("device", [VIRTIOFS, VHOST_USER, VDPA_DISK])
def test_undo_keeps_shared_memory_for_a_later_device(zebram, harden, device):
    for before in "", VHOST_USER:
        later = adding(harden(domain(cpu=CELL, devices=before))[0], device)
        undone = zebram("harden", "--undo", stdin=later).stdout
        assert find(undone, "memoryBacking/access").get("mode") == "shared"
        assert find(undone, "cpu/numa/cell").get("memAccess") == "shared"
        assert find(undone, "memoryBacking/source") is None and "zebram" not in undone


def test_undo_keeps_acpi_for_later_uefi(zebram, harden):
    later = harden(domain(features=""))[0].replace("<os>", "<os firmware='efi'>")
    assert find(zebram("harden", "--undo", stdin=later).stdout, "features/acpi") is not None


MACHINES = ["pc", "q35", "pc-i440fx-1.5", "pc-i440fx-2.3", "pc-q35-2.4", "pc-q35-2.11"]
DEVICES = [HOSTDEV, NETWORK, VDPA, VHOST_USER, SHMEM, "</devices><devices>"]
DEVICES += ["<video><model type='qxl'/></video>"]


def generate(chance):
    """A valid domain whose own RAM fits its address bits, and what it is made of."""
    width = chance.choice([36, 39, 40, 40, 42, 46])
    gib = chance.choice(
        [size for size in (1, 3, 6, 17, 30, 61, 100, 500) if size < 1 << width - 30]
    )
    parts = {"devices": "".join(d for d in DEVICES if chance.random() < 0.25)}
    parts["features"] = chance.choice(["<acpi/>", "<acpi/><apic/>", "<apic/>", "", HYPERV])
    if width != 40:
        parts["cpu"] = bits(width)
    if "acpi" in parts["features"] and chance.random() < 0.5:
        parts["firmware"] = "firmware='efi'"
    if chance.random() < 0.3:
        parts["more"] = limits(gib + 1)
    return domain(gib, chance.choice(MACHINES), **parts), gib, width, parts


@pytest.mark.parametrize("seed", range(40))
def test_any_domain_starts_or_is_refused_with_a_remedy_that_works(zebram, harden, tmp_path, seed):
    chance = random.Random(seed)
    xml, gib, width, parts = generate(chance)
    options = chance.choice([[], [], [], ["--swap=guest"], ["--swap=host"], ["--policy=fenced"]])
    assert is_valid(through_libvirt(xml, tmp_path))
    while (done := zebram("harden", *options, stdin=xml, status=None)).returncode:
        remedy = re.search("--allow-uncovered|--swap none", done.stderr)[0].replace(" ", "=")
        assert done.returncode == 1 and remedy not in options
        options = [*options, remedy]
    hardened, told = harden(xml, *options)

    defined = through_libvirt(hardened, tmp_path)
    assert is_valid(defined)
    assert canonical(zebram("harden", stdin=defined).stdout) == canonical(defined)
    live = re.sub("<interface type='network'>.*?</interface>", FUNCTION, defined, flags=re.S)
    for text in defined, live:
        zebram("hook", "vm", "prepare", stdin=text)

    bar = guard_gib(defined)
    if not options and bar < gib:
        assert "cut to" in told or "--swap none" in told
    if not bar:
        return
    assert find(defined, "features/acpi") is not None
    assert (max(gib + 1, 4) + bar - 1) // bar * bar + bar < 1 << width - 30
    if "firmware" in parts:
        assert bar < (32 if width <= 40 else 1 << width - 33)
    if "more" in parts and re.search("hostdev|vdpa", xml):
        assert gib_of(defined, "memtune/hard_limit") > gib + bar
