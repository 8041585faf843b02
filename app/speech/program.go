package speech

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

const (
	whisperProgram = "whisper-cli"
	filePlace      = "{file}"
)

// whisper runs whisper.cpp, with the model that the settings name or else the one in its folder.
func (t Transcriber) whisper(ctx context.Context, note channel.Attachment) (string, error) {
	model := t.Model
	if found, _ := fs.Glob(os.DirFS(t.Models), "ggml-*.bin"); model == "" && len(found) > 0 {
		model = found[0]
	}
	var missing []string
	if _, err := t.Runner.Command(ctx, whisperProgram); err != nil {
		missing = append(missing, "install whisper.cpp")
	}
	if model == "" {
		missing = append(missing, "put one of whisper.cpp's models, such as `ggml-base.bin`, in "+render.InlineCode(t.Models))
	}
	if len(missing) > 0 {
		return "", fmt.Errorf("On the computer, %s. Or set `voice.command` or `voice.url` in `config.json` there.", strings.Join(missing, ", and "))
	}
	if !filepath.IsAbs(model) {
		model = filepath.Join(t.Models, model)
	}
	text, err := t.run(ctx, []string{whisperProgram, "--model", model, "--language", cmp.Or(t.Language, "auto"), "--no-timestamps", "--no-prints", "--file", filePlace}, note)
	// It writes what is not speech in brackets, as in [BLANK_AUDIO].
	return regexp.MustCompile(`\[[^\]]*\]`).ReplaceAllString(text, ""), err
}

// run returns what a program prints for the recording.
func (t Transcriber) run(ctx context.Context, argv []string, note channel.Attachment) (string, error) {
	dir, err := os.MkdirTemp(filepath.Dir(note.Path), "voice") // beside the note, where leftovers of a crash are removed
	if err != nil {
		return "", diskError(err)
	}
	defer os.RemoveAll(dir)
	recording, err := prepare(ctx, note, dir)
	if err != nil {
		return "", err
	}
	args := slices.Clone(argv[1:])
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, filePlace) }) {
		args = append(args, filePlace)
	}
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], filePlace, recording)
	}
	name := render.InlineCode(filepath.Base(argv[0]))
	cmd, err := t.Runner.Command(ctx, argv[0], args...)
	if err != nil {
		return "", fmt.Errorf("The program %s was not found. Correct `voice.command` in `config.json` on the computer.", name)
	}
	out, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		return "", diskError(err)
	}
	defer out.Close()
	complaints, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		return "", diskError(err)
	}
	defer complaints.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, out, complaints
	process, err := t.Runner.Start(cmd)
	if err == nil {
		select {
		case <-process.Done():
			err = process.Err()
		case <-ctx.Done():
			err = ctx.Err()
		}
		process.Stop()
	}
	text, readErr := io.ReadAll(io.NewSectionReader(out, 0, maxText+1))
	why, isError := complaint(complaints)
	switch {
	case err != nil, isError && len(bytes.TrimSpace(text)) == 0: // whisper.cpp exits with 0 after some errors
		return "", fmt.Errorf("%s failed: %s. Try it on the computer.", name, render.InlineCode(cmp.Or(why, fmt.Sprint(err))))
	case readErr != nil:
		return "", diskError(readErr)
	case len(text) > maxText:
		return "", fmt.Errorf("%s printed over %s. It must print only the words.", name, channel.Size(maxText))
	}
	return strings.ToValidUTF8(string(text), "\uFFFD"), nil
}

// complaint returns the line of a program's errors that is called an error, or else the last.
func complaint(f *os.File) (line string, isError bool) {
	const tail = 64 << 10
	size, _ := f.Seek(0, io.SeekEnd)
	data, _ := io.ReadAll(io.NewSectionReader(f, max(0, size-tail), tail))
	for line = range strings.Lines(strings.TrimSpace(string(data))) {
		if isError = strings.HasPrefix(line, "error:"); isError {
			break
		}
	}
	return render.Line(strings.TrimSpace(line), 200), isError
}

func diskError(err error) error {
	return fmt.Errorf("The computer could not store it: %w. Check its disk.", err)
}
