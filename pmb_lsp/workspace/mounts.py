"""Tells a local disk from a network mount or a virtual machine's shared folder."""

from pathlib import Path

import psutil

_REMOTE = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs", "rclone"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "s3fs", "gcsfuse"),
    *("9p", "drvfs", "virtiofs", "vboxsf", "vmhgfs", "vmhgfs-fuse", "prl_fs", "grpcfuse", "fakeowner"),
}
# Here a folder keeps its inode and its birth time for life. On FAT, overlays and most shares it does not.
_STABLE = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "apfs", "hfs", "NTFS", "ReFS"}


def remote_file_system(path: Path) -> str | None:
    """Its kind, such as `nfs4`. None on a local disk."""
    if path.resolve().drive.startswith("\\\\"):
        return "UNC"
    kind, options = _mount_of(path)
    return (kind or "remote") if kind.removeprefix("fuse.") in _REMOTE or "remote" in options else None


def keeps_identities(path: Path) -> bool:
    return _mount_of(path)[0] in _STABLE


def _mount_of(path: Path) -> tuple[str, list[str]]:
    """Its kind and its options."""
    path = path.resolve()
    above = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    mount = max(reversed(above), key=lambda each: len(each.mountpoint), default=None)
    return (mount.fstype, mount.opts.split(",")) if mount else ("", [])
