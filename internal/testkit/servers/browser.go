package servers

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

// Browser is headless Chromium, driven over WebDriver. It resolves no host name, so it reaches only loopback.
type Browser struct {
	*Process
	session REST
}

// StartBrowser starts a browser with a window of the given size.
func StartBrowser(ctx context.Context, width, height int) (*Browser, error) {
	driver, err := systemProgram(ctx, "chromedriver", "chromium-driver", "chromedriver")
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(ctx, 1)
	if err != nil {
		return nil, err
	}
	b := &Browser{session: REST{URL: "http://" + address(ports[0])}}
	b.Process, err = launch(ctx, "browser", func(p *Process) error {
		p.command = []string{driver, fmt.Sprint("--port=", ports[0])}
		p.ready = func(ctx context.Context) error { return b.Command(ctx, http.MethodGet, "/status", nil, nil) }
		return nil
	})
	if err != nil {
		return nil, err
	}
	args := []string{
		"--headless", "--disable-gpu", "--hide-scrollbars", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", fmt.Sprintf("--window-size=%d,%d", width, height),
		"--user-data-dir=" + filepath.Join(b.Dir, "profile"),
		"--remote-debugging-pipe", // The browser then ends with its driver.
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to run as root without it.
	}
	var opened struct{ SessionID string }
	err = b.Command(ctx, http.MethodPost, "/session", map[string]any{"capabilities": map[string]any{"alwaysMatch": map[string]any{
		"goog:chromeOptions": map[string]any{"args": args}, "goog:loggingPrefs": map[string]string{"browser": "ALL"},
	}}}, &opened)
	if err != nil {
		_ = b.Close()
		return nil, err
	}
	b.session.URL += "/session/" + opened.SessionID
	return b, nil
}

// Command sends a WebDriver command of the session, and decodes its value into out, unless that is nil.
func (b *Browser) Command(ctx context.Context, method, path string, body, out any) error {
	return b.session.Call(ctx, method, path, body, &struct{ Value any }{out})
}
