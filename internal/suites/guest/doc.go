// Package guest tests the command under a real systemd, Docker and Podman.
//
// Its tests are behind the build tag "guest". They start units and containers,
// and run only in the throwaway machine of scripts/guest, where the guest lane
// puts them.
package guest
