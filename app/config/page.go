package config

import (
	"fmt"
	"strings"
)

// OtherPort explains why the page is served at this address, if that lacks the configured port.
func (p Page) OtherPort(address string) string {
	if address == "" || p.Port == 0 || strings.Contains(address, fmt.Sprintf(":%d/", p.Port)) {
		return ""
	}
	return fmt.Sprintf(`Port %d was not free, so the test page took another. To keep one address, set "port" in config.json.`, p.Port)
}
