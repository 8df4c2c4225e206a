"""Freezes a file system for 150 ms in each 700, as an agent does around a snapshot.

    ds_snapshots.py MOUNT_POINT

It is one process, so that no child can freeze the file system again once it has been ended.
"""
import fcntl
import os
import sys
import time

FIFREEZE, FITHAW = 0xC0045877, 0xC0045878

point = sys.argv[1]
# The request would otherwise freeze whichever file system holds that directory.
if not os.path.ismount(point):
    sys.exit(f"{point} is not a mount point")
with open("/proc/self/comm", "w") as comm:
    comm.write("snapshots")
volume = os.open(point, os.O_RDONLY)
print("ready", flush=True)
while True:
    time.sleep(0.55)
    fcntl.ioctl(volume, FIFREEZE)
    time.sleep(0.15)
    fcntl.ioctl(volume, FITHAW)
