package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"linco-tray/app/languages"
	"linco-tray/app/version"
	"linco-tray/lsp"
)

func mcpCommand() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the language-server tools to an MCP client, on standard input and output", Args: arguments(0, 0),
		RunE: untimed(func(c call) error {
			workspace, err := realFolder(project)
			if err != nil {
				return err
			}
			ticket := os.Getenv(languages.TicketVariable)
			link := languages.NewLink(c.home, workspace, ticket, os.Stderr)
			defer link.Close()
			if ticket != "" {
				// Before the agent can run anything. After a failure each call reports the cause.
				_, _ = link.Do(c.ctx, languages.Request{Op: languages.Hello})
			}
			stdio := struct {
				io.Reader
				io.WriteCloser
			}{os.Stdin, os.Stdout}
			if err := lsp.Serve(c.ctx, stdio, version.Version, link.Tool); c.ctx.Err() == nil {
				return err
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&project, "project", ".", "the `folder` to serve, for a client that cannot choose the working directory")
	return cmd
}
