package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

const retention = 30 * 24 * time.Hour

// databaseName holds the schema's versions, because Temporal neither migrates nor
// verifies a SQLite schema. A test pins the name, so that a server upgrade which
// changes the schema cannot ship without a migration from the older file.
const databaseName = "temporal-" + sqlite.Version + "-" + sqlite.VisibilityVersion + ".db"

// openDatabase returns the settings of the folder's database, creating it first
// if need be.
func openDatabase(dir string, attributes map[string]enumspb.IndexedValueType) (*config.SQL, error) {
	path := filepath.Join(dir, databaseName)
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createDatabase(path, attributes)
	}
	if err != nil {
		return nil, fmt.Errorf("open Temporal's database %s: %w", path, err)
	}
	return sqliteConfig(path, map[string]string{"journal_mode": "wal", "synchronous": "normal"}), nil
}

// createDatabase builds the file under another name, so that a process killed
// half-way leaves no half-made schema in use.
func createDatabase(path string, attributes map[string]enumspb.IndexedValueType) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	draftPath := filepath.Join(scratch, databaseName)
	draft := sqliteConfig(draftPath, map[string]string{"synchronous": "off"})
	if err := sqlite.SetupSchema(draft); err != nil {
		return err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, Namespace, false, attributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	if err := sqlite.CreateNamespaces(draft, namespace); err != nil {
		return err
	}
	file, err := os.Open(draftPath)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draftPath, path)
}

func sqliteConfig(path string, pragmas map[string]string) *config.SQL {
	// Temporal passes on as a pragma any attribute that is not a URI parameter.
	attributes := map[string]string{"mode": "rwc"}
	maps.Copy(attributes, pragmas)
	return &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: escapePath(path), ConnectAttributes: attributes}
}

// escapePath fits a path for a file: URI, where a ? or # in a folder's name would cut it short.
func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }
