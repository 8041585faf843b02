package danger

import (
	"path"
	"strings"
)

// Path returns why a path looks as if it holds credentials, or "". It judges the text alone, so resolve links first.
func Path(path string) string { return credentials(path, false) }

const (
	secretFolders = ".ssh .gnupg .aws .azure .kube .password-store .mozilla keychains keyrings"
	// secretFiles are names, or a name with its folder.
	secretFiles = ".env .envrc .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .vault-token .s3cfg " +
		".claude.json .credentials.json credentials.json credentials.toml credentials.yml credentials.yaml credentials.tfrc.json " +
		"secrets.json secrets.toml secrets.yml secrets.yaml service-account.json service_account.json serviceaccountkey.json " +
		".dev.vars .secrets terraform.tfvars secrets.tfvars kubeconfig wallet.dat logins.json key4.db " +
		".bash_history .zsh_history id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk " +
		"etc/shadow etc/gshadow etc/sudoers .docker/config.json .codex/auth.json agent/auth.json opencode/auth.json " +
		".hermes/auth.json .gemini/oauth_creds.json .openclaw/openclaw.json .gem/credentials .cargo/credentials " +
		".config/gcloud .config/gh .config/rclone .config/google-chrome .config/chromium google/chrome .linco/config.json"
	secretExtensions = ".pem .key .p8 .p12 .pfx .jks .keystore .ppk .kdbx .tfstate .keychain-db .env"
)

// credentials is Path. With globs, a pattern counts as the names that it would match.
func credentials(file string, globs bool) string {
	parts := components(file)
	for i, part := range parts {
		pair := ""
		if i > 0 {
			pair = parts[i-1] + "/" + part
		}
		last := i == len(parts)-1
		switch {
		case oneOf(part, secretFolders), !last && oneOf(pair, secretFiles):
			return "is in a folder of keys or passwords"
		case last && (secretName(part) || oneOf(pair, secretFiles) || part == "environ" && parts[0] == "proc"):
			return "looks like a key or password file"
		case globs && globsSecret(part):
			return "matches keys or passwords"
		}
	}
	return ""
}

func secretName(name string) bool {
	for _, backup := range []string{"~", ".bak", ".old", ".orig", ".backup"} {
		name = strings.TrimSuffix(name, backup)
	}
	ext := path.Ext(name)
	env := len(name) > len(".env") && oneOf(name[:len(".env.")], ".env. .env- .env_")
	if oneOf(ext, ".example .sample .template .dist .pub") || oneOf(name, "process.env import.meta.env example.env sample.env") ||
		env && oneOf(name[len(".env."):], "example sample template example.local") {
		return false
	}
	return oneOf(name, secretFiles) || env || strings.HasPrefix(name, "client_secret") && ext == ".json" ||
		oneOf(ext, secretExtensions) && ext != name
}

// globsSecret reports whether a pattern aims at a secret name. One that fits anything, such as ".*", does not.
func globsSecret(pattern string) bool {
	const longestName = 32
	if len(pattern) > longestName || strings.IndexAny(pattern, "*?[") < 2 {
		return false
	}
	for name := range strings.SplitSeq(secretFolders+" .env .netrc .npmrc .git-credentials id_rsa id_ed25519", " ") {
		if ok, _ := path.Match(pattern, name); ok && (name[0] == '.' || strings.HasPrefix(pattern, "id_")) {
			return true
		}
	}
	return false
}

// components splits a path of any system into the names that the most lenient file system would see:
// in lower case, without a stream suffix or trailing dots and spaces.
func components(file string) []string {
	file = path.Clean(strings.ToLower(strings.ReplaceAll(file, `\`, "/")))
	parts := strings.FieldsFunc(file, func(c rune) bool { return c == '/' })
	for i, part := range parts {
		part, _, _ = strings.Cut(part, ":")
		if part = strings.TrimRight(part, ". "); part != "" {
			parts[i] = part
		}
	}
	return parts
}

// UsualCredentials lists where, in a home folder, programs keep credentials that a search of its plain folders would miss.
func UsualCredentials() []string {
	names := strings.Fields(".claude/.credentials.json .pi/agent/auth.json .local/share/opencode/auth.json .local/share/keyrings .cargo/credentials.toml " +
		".gemini/.env .hermes/.env .config/git/credentials .terraform.d/credentials.tfrc.json Library/Keychains Library/Cookies")
	for name := range strings.FieldsSeq(secretFiles + " " + secretFolders) {
		if name[0] == '.' {
			names = append(names, name)
		}
	}
	return append(names, "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox")
}
