package cgroupfs

import (
	"slices"
	"syscall"

	"github.com/goproctree/go-proctree/internal/early/marker"
)

// A member that is itself a host can make its tree's cgroup anywhere. It then
// leaves a link on the enclosing tree's: an extended attribute, named after the
// inner cgroup, that holds its path.
const linkPrefix = "user.nested."

// Link records that inner, which is not below d, belongs to d's tree.
func (d Dir) Link(inner Dir) error {
	return wrap(string(d), syscall.Setxattr(string(d), linkPrefix+inner.Name(), []byte(inner), 0))
}

// Unlink undoes Link.
func (d Dir) Unlink(inner Dir) { _ = syscall.Removexattr(string(d), linkPrefix+inner.Name()) }

// Each calls do on d and then on every cgroup that is linked, however indirectly,
// to it or to one below it. It goes on after a failure, and returns the first.
func (d Dir) Each(do func(Dir) error) (first error) {
	for _, dir := range d.WithLinked() {
		if err := do(dir); first == nil {
			first = err
		}
	}
	return first
}

// WithLinked returns the cgroups that Each visits.
func (d Dir) WithLinked() []Dir {
	all := []Dir{d}
	for i := 0; i < len(all); i++ {
		_ = all[i].walk(func(dir Dir) error { // what cannot be listed has no links that we can know
			for _, inner := range dir.links() {
				if !slices.Contains(all, inner) {
					all = append(all, inner)
				}
			}
			return nil
		})
	}
	return all
}

// links accepts only the cgroups of trees.
func (d Dir) links() (linked []Dir) {
	size, err := syscall.Listxattr(string(d), nil)
	if err != nil || size <= len(linkPrefix+marker.CgroupPrefix) {
		return nil
	}
	names, path := make([]byte, size+4096), make([]byte, syscall.PathMax)
	size, _ = syscall.Listxattr(string(d), names)
	for names = names[:max(size, 0)]; len(names) > 0; {
		name := string(names[:slices.Index(names, 0)])
		names = names[len(name)+1:]
		n, _ := syscall.Getxattr(string(d), name, path)
		if inner := Dir(path[:max(n, 0)]); name == linkPrefix+inner.Name() && marker.OfCgroup(inner.Name()) != "" {
			linked = append(linked, inner)
		}
	}
	return linked
}
