package html

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"guardsmith/internal/testkit/testenv"
)

// patience only bounds a failure: no test waits for it to pass.
const patience = 2 * time.Minute

// browser is one tab of a headless Chromium.
type browser struct {
	testing.TB
	ctx context.Context
	log *browserLog
}

type browserLog struct {
	sync.Mutex
	requests, exceptions []string
}

func (l *browserLog) note(event any) {
	l.Lock()
	defer l.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") {
			l.requests = append(l.requests, e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		l.exceptions = append(l.exceptions, fmt.Sprintf("%s at line %d",
			e.ExceptionDetails.Text, e.ExceptionDetails.LineNumber))
	}
}

func startBrowser(t testing.TB) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), 4*patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	log := &browserLog{}
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(log.note))
	t.Cleanup(func() { closeTab(); stopBrowser(); stopWaiting() })
	b := browser{t, ctx, log}
	b.do(chromedp.EmulateViewport(1280, 760))
	return b
}

// during hands the tab to a subtest, which fails if a script on the page throws.
func (b browser) during(t testing.TB) browser {
	b.TB = t
	t.Cleanup(func() {
		b.log.Lock()
		defer b.log.Unlock()
		exceptions := b.log.exceptions
		b.log.requests, b.log.exceptions = nil, nil
		require.Empty(t, exceptions)
	})
	return b
}

func (b browser) requests() []string {
	b.log.Lock()
	defer b.log.Unlock()
	return slices.Clone(b.log.requests)
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, actions...))
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// open loads an address afresh, even if only its fragment is new.
func (b browser) open(address string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

func (b browser) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b, err, expression)
	return value
}

func (b browser) await(condition string) {
	b.Helper()
	for deadline := time.Now().Add(patience); b.eval("!!("+condition+")") != "true"; time.Sleep(20 * time.Millisecond) {
		require.True(b, time.Now().Before(deadline), "never true: %s", condition)
	}
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b browser) text(selector string) string {
	b.Helper()
	return b.eval(element(selector) + ".textContent")
}

func (b browser) awaitText(selector, want string) {
	b.Helper()
	b.await(fmt.Sprintf("%s?.textContent === %q", element(selector), want))
}

// activate does what a keyboard's user does: it moves to a control and presses Enter.
func (b browser) activate(selector string) {
	b.Helper()
	b.eval(element(selector) + ".focus()")
	b.do(chromedp.KeyEvent("\r"))
}

func (b browser) awaitDrawer(title string) {
	b.Helper()
	b.awaitText("dialog[open] h2", title)
}

// requireOnScreen fails if an element can be seen whole only by scrolling sideways.
func (b browser) requireOnScreen(selector string) {
	b.Helper()
	require.Equal(b, "true", b.eval(`(e => e.getBoundingClientRect().right <= 1 + Math.min(innerWidth, `+
		`e.closest(".scroll").getBoundingClientRect().right))(`+element(selector)+")"), "%s is cut off", selector)
}
