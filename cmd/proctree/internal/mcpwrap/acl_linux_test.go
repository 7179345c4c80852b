package mcpwrap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

const accessACL, defaultACL = "system.posix_acl_access", "system.posix_acl_default"

// readableBy is the list "u::rw,u:UID:r,g::-,m::r,o::-", as the kernel keeps it.
func readableBy(uid uint32) []byte {
	const version, nobody = 2, ^uint32(0)
	list, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian, []struct {
		Tag, Permissions uint16
		ID               uint32
	}{{0x01, 6, nobody}, {0x02, 4, uid}, {0x04, 0, nobody}, {0x10, 4, nobody}, {0x20, 0, nobody}})
	return list
}

func attribute(t *testing.T, path, name string) []byte {
	buf := make([]byte, 256)
	n, err := unix.Getxattr(path, name, buf)
	if errors.Is(err, unix.ENODATA) {
		return nil
	}
	must(t, err)
	return buf[:n]
}

func setAttribute(t *testing.T, path, name string, value []byte) {
	err := unix.Setxattr(path, name, value, 0)
	if errors.Is(err, unix.ENOTSUP) || errors.Is(err, unix.EINVAL) {
		t.Skipf("%s cannot be set here: %v", name, err)
	}
	must(t, err)
}

// Without its list, the first file's mode would let its whole group read it. The
// second must not gain its directory's.
func TestAccessListsAndAttributesStay(t *testing.T) {
	u := newUser(t)
	listed, unlisted := u.write("own/listed", sample), u.write("own/unlisted", sample)
	setAttribute(t, listed, accessACL, readableBy(1234))
	setAttribute(t, listed, "user.note", []byte("mine"))
	setAttribute(t, filepath.Dir(listed), defaultACL, readableBy(5678))
	for _, verb := range []string{"wrap", "unwrap"} {
		u.run(verb, "--config", listed, "--config", unlisted).Expect(t, 0, "")
		for path, want := range map[string][]byte{listed: readableBy(1234), unlisted: nil} {
			if got := attribute(t, path, accessACL); !bytes.Equal(got, want) {
				t.Errorf("after %s, %s has the list %x, not %x", verb, path, got, want)
			}
		}
		if got := attribute(t, listed, "user.note"); string(got) != "mine" {
			t.Errorf("after %s, the note on %s is %q", verb, listed, got)
		}
	}
}
