"""Tells a local disk from a network mount or a virtual machine's shared folder."""

from pathlib import Path

import psutil

_REMOTE = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs", "rclone"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "s3fs", "gcsfuse"),
    *("9p", "drvfs", "virtiofs", "vboxsf", "vmhgfs", "vmhgfs-fuse", "prl_fs", "grpcfuse", "fakeowner"),
}


def remote_file_system(path: Path) -> str | None:
    """Its kind, such as `nfs4`. None on a local disk."""
    path = path.resolve()
    if path.drive.startswith("\\\\"):
        return "UNC"
    above = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # Of two mounts on one folder, the later hides the earlier.
    mount = max(reversed(above), key=lambda each: len(each.mountpoint), default=None)
    if mount and (mount.fstype.removeprefix("fuse.") in _REMOTE or "remote" in mount.opts.split(",")):
        return mount.fstype or "remote"
    return None
