// Command facts reports on Go source with the compiler's own parser and type checker, and starts
// Go's tools. It answers each line of JSON with one line, and decides nothing: riido does that.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

type request struct {
	Files    []fileRequest
	Package  *packageRequest
	Tool     *toolRequest
	Outlines []string
	Names    *namesRequest
	Mentions [][]byte
}

type response struct {
	Files       []fileFacts    `json:"files,omitempty"`
	Package     *packageFacts  `json:"package,omitempty"`
	Tool        *toolResult    `json:"tool,omitempty"`
	Outlines    []outline      `json:"outlines,omitempty"`
	Occurrences []occurrence   `json:"occurrences,omitempty"`
	Mentions    []fileMentions `json:"mentions,omitempty"`
}

// A mention is something with a name, at a line.
type mention struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Line int    `json:"line"`
}

type toolRequest struct {
	Argv, Env []string
	Dir       string
}

type toolResult struct {
	// Code is -1 if a signal ended the tool.
	Code   int    `json:"code"`
	Output string `json:"output"`
}

func runTool(tool *toolRequest) *toolResult {
	command := exec.Command(tool.Argv[0], tool.Argv[1:]...)
	command.Env, command.Dir = tool.Env, tool.Dir
	output, err := command.CombinedOutput()
	if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) {
		must(err)
	}
	return &toolResult{command.ProcessState.ExitCode(), string(output[:min(len(output), 1<<16)])}
}

// must ends the program on a fault of the machine, with an exit code that a panic does not have.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(3)
	}
}

func read(path string) []byte {
	data, err := os.ReadFile(path)
	must(err)
	return data
}

func main() {
	requests, answers := json.NewDecoder(bufio.NewReader(os.Stdin)), json.NewEncoder(os.Stdout)
	for requests.More() {
		var asked request
		var answer response
		must(requests.Decode(&asked))
		for _, file := range asked.Files {
			answer.Files = append(answer.Files, describeFile(file))
		}
		for _, path := range asked.Outlines {
			answer.Outlines = append(answer.Outlines, outlineFile(path))
		}
		for _, source := range asked.Mentions {
			answer.Mentions = append(answer.Mentions, findMentions(source))
		}
		if asked.Package != nil {
			answer.Package = describePackage(asked.Package)
		}
		if asked.Names != nil {
			answer.Occurrences = findOccurrences(asked.Names)
		}
		if asked.Tool != nil {
			answer.Tool = runTool(asked.Tool)
		}
		must(answers.Encode(answer))
	}
}
