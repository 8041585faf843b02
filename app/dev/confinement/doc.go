// Package confinement tests auto mode's sandbox and manual mode's offers from the agent's side: each real agent, with
// the real policy and broker, as an ordinary user. All that the commands aim at are scratch files and loopback servers.
package confinement
