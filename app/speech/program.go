package speech

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	found, _ := fs.Glob(os.DirFS(t.Models), "ggml-*.bin")
	// Its model for telling speech from silence is named alike, and transcribes nothing.
	if i := slices.IndexFunc(found, func(name string) bool { return !strings.HasPrefix(name, "ggml-silero") }); model == "" && i >= 0 {
		model = found[i]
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
	text, err := withRecording(ctx, note, func(recording string) (string, error) {
		recording, err := t.forWhisper(ctx, recording)
		if err != nil {
			return "", err
		}
		return t.run(ctx, recording, whisperProgram, "--model", model, "--language", cmp.Or(t.Language, "auto"), "--no-timestamps", "--no-prints", "--file", filePlace)
	})
	// It describes what is not speech, as in [BLANK_AUDIO], or on a line of its own as in (wind blowing).
	return regexp.MustCompile(`(?m)\[[^\]]*\]|^\s*\([^)]*\)\s*$`).ReplaceAllString(text, ""), err
}

// forWhisper converts a recording that whisper.cpp cannot read, such as Slack's MP4 and WebM.
func (t Transcriber) forWhisper(ctx context.Context, recording string) (string, error) {
	if slices.Contains([]string{".wav", ".mp3", ".flac", ".ogg"}, filepath.Ext(recording)) {
		return recording, nil
	}
	if _, err := t.Runner.Command(ctx, "ffmpeg"); err != nil {
		return "", errors.New("whisper.cpp cannot read this app's recordings. Install ffmpeg on the computer, to convert them.")
	}
	wav := recording + ".wav"
	// The list of formats keeps out playlists, which name other files and addresses.
	_, err := t.run(ctx, recording, "ffmpeg", "-nostdin", "-loglevel", "error", "-format_whitelist", "mov,matroska,aac,amr", "-i", filePlace,
		"-vn", "-t", fmt.Sprint(maxMinutes*60+1), "-ac", "1", "-ar", fmt.Sprint(sampleRate), wav)
	if info, statErr := os.Stat(wav); err == nil && statErr == nil && info.Size() > (maxMinutes*60+1)*sampleRate*2 {
		err = errTooLong
	}
	return wav, err
}

// withRecording lends the note as a file for a program, in a folder of its own.
func withRecording(ctx context.Context, note channel.Attachment, use func(recording string) (string, error)) (string, error) {
	dir, err := os.MkdirTemp(filepath.Dir(note.Path), "voice") // beside the note, where leftovers of a crash are removed
	if err != nil {
		return "", diskError(err)
	}
	defer os.RemoveAll(dir)
	recording, err := prepare(ctx, note, dir)
	if err != nil {
		return "", err
	}
	return use(recording)
}

// run returns what a program prints for the recording.
func (t Transcriber) run(ctx context.Context, recording string, argv ...string) (string, error) {
	dir := filepath.Dir(recording)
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
