package ports

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/goproctree/go-proctree/internal/early/proctable"
	"github.com/goproctree/go-proctree/internal/early/rawfile"
)

// A table holds TCP and UDP sockets by inode.
type table map[uint32]socket

func on(need scope, ports []uint16) (found []socket, err error) {
	rows, err := readRows(need)
	all := table{}
	for _, r := range rows {
		switch {
		case !slices.Contains(ports, r.local.addr.Port()), need == streams && r.state != listening:
		case r.state == abandoned:
			found = append(found, r.socket)
		default:
			all[r.inode] = r.socket
		}
	}
	if err != nil || len(all) == 0 {
		return found, err
	}
	names, err := rawfile.List("/proc")
	if err != nil {
		return nil, err
	}
	unclaimed := maps.Clone(all)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		inodes, err := heldBy(pid)
		if err != nil && !errors.Is(err, os.ErrPermission) {
			return nil, err
		}
		for _, inode := range inodes {
			if s, ok := all[inode]; ok {
				s.pid = pid
				found = append(found, s)
				delete(unclaimed, inode)
			}
		}
	}
	if len(unclaimed) == 0 {
		return found, nil
	}
	// One that was closed meanwhile must not pass for a hidden process's.
	rows, err = readRows(need)
	for _, r := range rows {
		if s, ok := unclaimed[r.inode]; ok {
			found = append(found, s)
		}
	}
	return found, err
}

func of(need scope, pids []int) (found []socket, failed error) {
	rows, err := readRows(need)
	if err != nil {
		return nil, err
	}
	all := table{}
	for _, r := range rows {
		all[r.inode] = r.socket
	}
	for _, pid := range pids {
		inodes, err := heldBy(pid)
		if err != nil && (failed == nil || errors.Is(failed, os.ErrPermission)) { // which must hide no other failure
			failed = err
		}
		for _, inode := range inodes {
			s, ok := all[inode]
			if !ok && need == streams {
				s, ok = unixSocket(inode)
			}
			if s.pid = pid; ok {
				found = append(found, s)
			}
		}
	}
	return found, failed
}

// heldBy returns the sockets that pid has open.
func heldBy(pid int) (inodes []uint32, err error) {
	open, err := proctable.Descriptors(pid)
	if err != nil {
		return nil, fmt.Errorf("the files of process %d: %w", pid, err)
	}
	for _, d := range open {
		if inode, ok := d.Socket(); ok {
			inodes = append(inodes, inode)
		}
	}
	return inodes, nil
}
