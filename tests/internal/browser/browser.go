// Package browser drives headless Chromium through its DevTools protocol, over a pair of pipes.
package browser

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// limit is what only a hang should reach, even on a busy machine.
const limit = 3 * time.Minute

// Browser is one tab. It is not safe for concurrent use.
type Browser struct {
	// Requests are the URLs that the open page has asked for, its own first.
	Requests []string
	// Problems are its exceptions and log entries, such as those about its security policy.
	Problems []string

	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
	loaded   bool
}

// message is a reply, which has an ID, or an event.
type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

// Start starts a browser that can resolve no host, and ends with the test.
func Start(t testing.TB) *Browser {
	t.Helper()
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	// The sandbox does not start as root, nor in most containers.
	cmd := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--no-first-run", "--no-startup-window", "--user-data-dir="+t.TempDir())
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		cmd.Wait()
		commands.Close()
		replies.Close()
	})
	check(t, replies.SetReadDeadline(time.Now().Add(limit)))

	b := &Browser{commands: commands, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call(t, "Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call(t, "Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(t, domain+".enable", nil, nil)
	}
	b.call(t, "Emulation.setDeviceMetricsOverride", map[string]any{"width": 1200, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
	return b
}

// Open loads the file at an absolute path.
func (b *Browser) Open(t testing.TB, path string) {
	t.Helper()
	b.Requests, b.Problems = nil, nil
	b.call(t, "Page.navigate", map[string]any{"url": "file://" + path}, nil)
	// The reply comes once the old page is gone, so this event is the new one's.
	for b.loaded = false; !b.loaded; {
		b.receive(t)
	}
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](t testing.TB, b *Browser, expression string) T {
	t.Helper()
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	b.call(t, "Runtime.evaluate", map[string]any{"expression": expression, "awaitPromise": true, "returnByValue": true}, &reply)
	if reply.ExceptionDetails != nil {
		t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// Type replaces the text of the field that a selector finds.
func (b *Browser) Type(t testing.TB, selector, text string) {
	t.Helper()
	Eval[any](t, b, "(e => { e.focus(); e.select() })(document.querySelector(`"+selector+"`))")
	b.call(t, "Input.insertText", map[string]any{"text": text}, nil)
}

// Click clicks on what a selector finds, at shares of its width and height.
func (b *Browser) Click(t testing.TB, selector string, x, y float64) {
	t.Helper()
	box := Eval[struct{ X, Y, Width, Height float64 }](t, b,
		"(e => { e.scrollIntoView({block: 'center'}); return e.getBoundingClientRect().toJSON() })(document.querySelector(`"+selector+"`))")
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call(t, "Input.dispatchMouseEvent", map[string]any{"type": kind, "x": box.X + x*box.Width, "y": box.Y + y*box.Height, "button": "left", "clickCount": 1}, nil)
	}
}

func (b *Browser) call(t testing.TB, method string, params map[string]any, result any) {
	t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
	}{b.lastID, b.session, method, params})
	check(t, err)
	_, err = b.commands.Write(append(command, 0))
	check(t, err)
	reply := b.receive(t)
	for reply.ID != b.lastID {
		reply = b.receive(t)
	}
	if reply.Error != nil {
		t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		check(t, json.Unmarshal(reply.Result, result))
	}
}

func (b *Browser) receive(t testing.TB) (m message) {
	t.Helper()
	text, err := b.replies.ReadBytes(0)
	check(t, err)
	check(t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		var event struct{ Request struct{ URL string } }
		check(t, json.Unmarshal(m.Params, &event))
		b.Requests = append(b.Requests, event.Request.URL)
	case "Runtime.exceptionThrown", "Log.entryAdded":
		b.Problems = append(b.Problems, string(m.Params))
	}
	return m
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("chromium: %v", err)
	}
}
