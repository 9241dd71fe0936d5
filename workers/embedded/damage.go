package embedded

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"

	"guardsmith/internal/fault"
)

var errDamaged = errors.New("damaged")

// checkDatabase returns errDamaged for a file that SQLite finds corrupt, or that lacks
// Temporal's schema. On such a file the server fails with a dump of internals, or hangs.
func checkDatabase(path string) error {
	db, err := sql.Open("sqlite", "file:"+escapePath(path)+"?mode=rw")
	if err != nil {
		return err
	}
	defer db.Close()
	var problem string
	err = db.QueryRow("PRAGMA integrity_check(1)").Scan(&problem)
	if err == nil && problem != "ok" {
		return errDamaged
	}
	if err == nil {
		err = db.QueryRow("SELECT name FROM namespaces WHERE name = ?", Namespace).Scan(new(string))
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		// The low byte is the main code. A missing table is SQLITE_ERROR.
		switch failure.Code() & 0xff {
		case sqlitecodes.SQLITE_CORRUPT, sqlitecodes.SQLITE_NOTADB, sqlitecodes.SQLITE_ERROR:
			return errDamaged
		}
	}
	if errors.Is(err, sql.ErrNoRows) {
		return errDamaged
	}
	return err
}

// setAsideIfDamaged moves a damaged database into a new folder, and returns that folder
// or "". The database holds only workflows, which can be started again from the store.
func setAsideIfDamaged(dir string) (movedTo string, err error) {
	path := filepath.Join(dir, databaseName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err := checkDatabase(path); !errors.Is(err, errDamaged) {
		return "", err
	}
	movedTo, err = os.MkdirTemp(dir, "damaged-"+time.Now().UTC().Format("20060102-"))
	if err != nil {
		return "", err
	}
	// The database goes last, or its journal could be applied to the new one.
	for _, name := range []string{databaseName + "-wal", databaseName + "-shm", databaseName} {
		err := os.Rename(filepath.Join(dir, name), filepath.Join(movedTo, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return movedTo, nil
}

// serverFailure words a failure of the server, whose own error is long and belongs in its log.
func serverFailure(dir, cause string) error {
	return fault.Inputf("the embedded Temporal server %s; %s has the details", cause, filepath.Join(dir, logName)).
		WithFix("make sure that its disk has room. If it has, its database is damaged: "+
			"move %s aside, and run each unfinished run's command again. No result is kept there", dir)
}
