package html

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"reflect"
	"slices"
	"strings"
	"sync"

	"guardsmith/internal/escape"
	"guardsmith/internal/metrics"
	"guardsmith/internal/output/document"
	"guardsmith/internal/output/figure"
	"guardsmith/internal/output/present"
	"guardsmith/internal/run/results"
)

//go:embed templates/*.html assets/*.css assets/*.js
var embedded embed.FS

var (
	styles = sync.OnceValue(func() string {
		return bundle("theme.css", "layout.css", "charts.css", "drawer.css", "audit.css", "cards.css")
	})
	script = sync.OnceValue(func() string {
		return bundle("dom.js", "trials.js", "trial.js", "drawer.js", "audit.js", "page.js")
	})

	functions = template.FuncMap{
		"nodeLink":  present.NodeLink,
		"message":   messageOf,
		"kindOf":    func(b document.Block) string { return reflect.TypeOf(b).Name() },
		"simulated": func() string { return figure.Simulated },
	}
	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(functions).ParseFS(embedded, "templates/*.html"))
	})

	// contentPolicy admits the page's own style and script, the scripts that this
	// one loads for trials, and nothing else.
	contentPolicy = sync.OnceValue(func() string {
		return "default-src 'none'; base-uri 'none'; form-action 'self'; img-src data:; " +
			"style-src " + hashSource(styles()) + "; script-src " + hashSource(script()) + " 'strict-dynamic'"
	})
)

func bundle(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, err := embedded.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		all.Write(data)
	}
	// A browser hashes the text after it has dropped carriage returns.
	return strings.ReplaceAll(all.String(), "\r", "")
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// renderReport takes the address from which the page can load a trial's details.
func renderReport(p *present.Page, detailAddress func(metrics.Row) string) ([]byte, error) {
	return renderDocument(p.Kind+" "+p.Name, "report", p, p.Trials(detailAddress))
}

// detailScript returns the script that hands one trial's details to the page.
func detailScript(ctx context.Context, archive results.Archive, recordKey, verdictKey string) ([]byte, error) {
	detail, err := present.ReadTrialDetail(ctx, archive, recordKey, verdictKey)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(detail)
	if err != nil {
		return nil, fmt.Errorf("encode trial %s: %w", recordKey, err)
	}
	// As a JavaScript literal, JSON with fixed keys means the same as it does as data.
	return slices.Concat([]byte("receiveDetail("), data, []byte(");\n")), nil
}

// renderDocument wraps the named template in a whole page that holds trials as data.
func renderDocument(title, name string, view any, trials []present.TrialEntry) ([]byte, error) {
	var body strings.Builder
	if err := templates().ExecuteTemplate(&body, name, view); err != nil {
		return nil, fmt.Errorf("render %s: %w", title, err)
	}
	var page bytes.Buffer
	err := templates().ExecuteTemplate(&page, "document", map[string]any{
		"Title": title, "Policy": contentPolicy(), "Styles": template.CSS(styles()), "Script": template.JS(script()),
		// Escaping stops markup. This spells out what would still hide or reorder text.
		"Body":   template.HTML(escape.Terminal(body.String())),
		"Trials": trials,
	})
	if err != nil {
		return nil, fmt.Errorf("render %s: %w", title, err)
	}
	return page.Bytes(), nil
}
