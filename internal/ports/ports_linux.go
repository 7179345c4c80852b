package ports

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// sockets holds listening sockets, by the target of a descriptor's link to one.
type sockets map[string]netip.AddrPort

func on(port uint16) ([]Listener, error) {
	all, err := listening()
	maps.DeleteFunc(all, func(_ string, addr netip.AddrPort) bool { return addr.Port() != port })
	if err != nil || len(all) == 0 {
		return nil, err
	}
	names, err := list("/proc")
	if err != nil {
		return nil, err
	}
	var found []Listener
	unclaimed := maps.Clone(all)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		held, err := all.heldBy(pid)
		if err != nil && !errors.Is(err, os.ErrPermission) {
			return nil, err
		}
		for _, link := range held {
			found = append(found, Listener{all[link], pid})
			delete(unclaimed, link)
		}
	}
	for _, addr := range unclaimed {
		found = append(found, Listener{Addr: addr})
	}
	return found, nil
}

func of(pids []int) (found []Listener, failed error) {
	all, err := listening()
	if err != nil || len(all) == 0 {
		return nil, err
	}
	for _, pid := range pids {
		held, err := all.heldBy(pid)
		if err != nil {
			failed = err
		}
		for _, link := range held {
			found = append(found, Listener{all[link], pid})
		}
	}
	return found, failed
}

// heldBy returns those of s that pid has open. One that has exited has none.
func (s sockets) heldBy(pid int) (links []string, err error) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	fds, err := list(dir)
	for _, fd := range fds {
		link, err := os.Readlink(dir + fd)
		if errors.Is(err, os.ErrPermission) {
			return nil, err
		}
		if s[link].IsValid() {
			links = append(links, link)
		}
	}
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		err = nil
	}
	return links, err
}

func list(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// listening returns the sockets of the caller's network namespace.
func listening() (sockets, error) {
	all := sockets{}
	if err := all.read("/proc/net/tcp"); errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	} else if err != nil {
		return nil, err
	}
	if err := all.read("/proc/net/tcp6"); err != nil && !errors.Is(err, os.ErrNotExist) { // a kernel without IPv6
		return nil, err
	}
	return all, nil
}

func (s sockets) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	rows := bufio.NewScanner(f)
	for rows.Scan() {
		if addr, inode, ok := parseRow(rows.Text()); ok {
			s["socket:["+inode+"]"] = addr
		}
	}
	return rows.Err()
}

// parseRow reports false for any row but a listening socket's.
func parseRow(row string) (addr netip.AddrPort, inode string, ok bool) {
	const localColumn, stateColumn, inodeColumn, listen = 1, 3, 9, "0A"
	columns := strings.Fields(row)
	if len(columns) <= inodeColumn || columns[stateColumn] != listen {
		return addr, "", false
	}
	hexIP, hexPort, _ := strings.Cut(columns[localColumn], ":")
	raw, ipErr := hex.DecodeString(hexIP)
	port, portErr := strconv.ParseUint(hexPort, 16, 16)
	for word := raw; len(word) >= 4; word = word[4:] { // each is printed as a number in the machine's order
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, ok := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), columns[inodeColumn], ok && ipErr == nil && portErr == nil
}
