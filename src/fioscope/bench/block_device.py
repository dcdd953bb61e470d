"""What Linux tells of a block device."""

import os
import posixpath
import re
from dataclasses import dataclass

from fioscope.bench.host import Host
from fioscope.bench.mounts import device_number
from fioscope.model.point import Value

_SECTOR = 512
_LINKS = (
    ("/nvme", "NVMe"),
    ("/usb", "USB"),
    ("/ata", "SATA"),
    ("/virtio", "virtio"),
    ("/end_device", "SAS"),
    ("/mmc", "MMC"),
    ("/loop", "loop"),
)


@dataclass(frozen=True)
class BlockDevice:
    host: Host
    folder: str
    """Its own, under /sys/devices."""

    @staticmethod
    def numbered(host: Host, number: int) -> "BlockDevice | None":
        device = BlockDevice(host, host.real_path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}"))
        return device if device.attribute("dev") else None

    def attribute(self, *names: str) -> str | None:
        """The first of these that it has."""
        values = ((self.host.read(f"{self.folder}/{name}") or "").strip() for name in names)
        return next(filter(None, values), None)

    @property
    def name(self) -> str:
        return posixpath.basename(self.folder)

    @property
    def node(self) -> str:
        return f"/dev/{self.name.replace('!', '/')}"

    @property
    def number(self) -> int:
        return device_number(self.attribute("dev") or "0:0")

    @property
    def size(self) -> int:
        return int(self.attribute("size") or 0) * _SECTOR

    @property
    def disk(self) -> "BlockDevice":
        """Itself, or the disk of which it is a partition."""
        return BlockDevice(self.host, posixpath.dirname(self.folder)) if self.attribute("partition") else self

    @property
    def partitions(self) -> list["BlockDevice"]:
        below = (BlockDevice(self.host, f"{self.folder}/{name}") for name in self.host.names(self.folder) or ())
        return [device for device in below if device.name.startswith(self.name) and device.attribute("partition")]

    @property
    def overlapping(self) -> list["BlockDevice"]:
        """Every device that shares sectors with this one, itself first."""
        return list(dict.fromkeys((self, self.disk, *self.partitions)))

    @property
    def rests_on(self) -> set[int]:
        """The numbers of the disks below it, through partitions, LVM, md and dm-crypt."""
        disk = self.disk
        lower = (
            BlockDevice(self.host, self.host.real_path(f"{disk.folder}/slaves/{name}"))
            for name in self.host.names(f"{disk.folder}/slaves") or ()
        )
        return {disk.number}.union(*(device.rests_on for device in lower))

    @property
    def backing_file(self) -> str | None:
        return self.host.read(f"{self.disk.folder}/loop/backing_file")

    @property
    def serial(self) -> str | None:
        return self.disk.attribute("device/serial", "serial") or self._udev("ID_SERIAL_SHORT")

    @property
    def wwid(self) -> str | None:
        return self.disk.attribute("wwid", "device/wwid", "dm/uuid", "md/uuid")

    def _udev(self, key: str) -> str | None:
        match = re.search(
            rf"^E:{key}=(.+)$", self.host.read(f"/run/udev/data/b{self.disk.attribute('dev')}") or "", re.MULTILINE
        )
        return match[1] if match else None

    def facts(self) -> dict[str, Value]:
        disk = self.disk
        scheduler = disk.attribute("queue/scheduler")
        rotates = disk.attribute("queue/rotational")
        return {
            "device": self.node,
            "model": disk._udev("ID_MODEL") or disk.attribute("device/model", "device/name", "dm/name"),
            "serial": self.serial,
            "wwid": self.wwid,
            "firmware": disk.attribute("device/firmware_rev", "device/rev"),
            "rotation": rotates and ("rotational" if rotates == "1" else "solid state"),
            "link": disk._link(),
            "scheduler": scheduler and re.sub(r".*\[(.*)\].*", r"\1", scheduler),
            "write_cache": disk.attribute("queue/write_cache"),
        }

    def _link(self) -> str | None:
        kind = next((name for part, name in _LINKS if part in self.folder), None)
        speed = self.attribute("device/device/current_link_speed")
        if speed and kind == "NVMe":
            speed += f" x{self.attribute('device/device/current_link_width')}"
        elif port := re.search(r"/ata(\d+)/", self.folder):
            speed = self.host.read(f"/sys/class/ata_link/link{port[1]}/sata_spd")
        return kind and (f"{kind}, {speed}" if speed and kind in ("NVMe", "SATA") else kind)

    def signature(self, node: str | None = None) -> dict[str, str] | None:
        """What `blkid` finds on it, such as TYPE, LABEL and PTTYPE; None if that cannot be told."""
        status = self.host.status(node or self.node)
        if status is None or status.special_device != self.number:
            return None
        found = self.host.run(["blkid", "-p", "-o", "export", node or self.node])
        if found and found.status == 8:  # several signatures, which blkid will not choose between
            found = self.host.run(["wipefs", "--no-act", "--noheadings", "--output", "TYPE", node or self.node])
            return {"TYPE": " ".join(dict.fromkeys(found.text.split()))} if found and not found.status else None
        if found is None or found.status not in (0, 2):
            return None
        return {key: value for key, _, value in (line.partition("=") for line in found.text.split("\n")) if value}
