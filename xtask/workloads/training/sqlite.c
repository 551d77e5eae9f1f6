/* Training for SQLite: a bug tracker that files reports, shows and edits them, and then sums them up. */
#include "data.h"
#include "sqlite3.h"

enum { PEOPLE = 150, REPORTS = 3000, EDITS = 700 };

static sqlite3 *db;

static int skip_row(void *context, int count, char **values, char **names) { return 0; }

static void execute(char *sql) {
    if (sqlite3_exec(db, sql, skip_row, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "sqlite: %s\n", sqlite3_errmsg(db));
        exit(1);
    }
}

/* Runs a statement that has a number as ?1, and a line of text as ?2. */
static void repeat(const char *sql, int times, uint32_t numbers) {
    sqlite3_stmt *statement;
    REQUIRE(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK);
    for (char text[256]; times > 0; times--) {
        sqlite3_bind_int(statement, 1, 1 + (int)roll(numbers));
        sqlite3_bind_text(statement, 2, text, (int)(put_statement(text) - text), SQLITE_STATIC);
        while (sqlite3_step(statement) == SQLITE_ROW)
            sqlite3_column_text(statement, 0);
        REQUIRE(sqlite3_reset(statement) == SQLITE_OK);
    }
    sqlite3_finalize(statement);
}

int main(void) {
    REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
    execute("PRAGMA temp_store = 2;"
            "CREATE TABLE person(id INTEGER PRIMARY KEY, login TEXT UNIQUE, karma REAL DEFAULT 1);"
            "CREATE TABLE report(id INTEGER PRIMARY KEY, owner INT, state TEXT DEFAULT 'open', hours REAL, title TEXT);"
            "CREATE TABLE remark(report INT, author INT, body TEXT);"
            "CREATE TABLE watch(person INT, report INT, PRIMARY KEY (person, report)) WITHOUT ROWID;"
            "CREATE INDEX by_report ON remark(report); CREATE INDEX by_owner ON report(owner, state); BEGIN");
    repeat("INSERT OR IGNORE INTO person(login) VALUES (trim(?2) || ?1)", PEOPLE, 1000);
    repeat("INSERT INTO report(owner, hours, title) VALUES (?1, length(?2) / 7.0, ?2)", REPORTS, PEOPLE);
    repeat("INSERT INTO remark VALUES (?1, 1 + ?1 * length(?2) % 150, ?2)", 4 * REPORTS, REPORTS);
    repeat("REPLACE INTO watch VALUES (length(?2), ?1)", 2 * REPORTS, REPORTS);
    execute("COMMIT");

    repeat("SELECT body, login FROM remark JOIN person ON author = id WHERE report = ?1 ORDER BY body", REPORTS, REPORTS);
    for (int edit = 0; edit < EDITS; edit++) {
        char sql[400];
        uint32_t id = 1 + roll(REPORTS);
        sprintf(sql, "UPDATE report SET state = '%s', hours = hours * 1.5 WHERE id = %u;"
                     "SELECT title, (SELECT count(*) FROM remark WHERE report = r.id) FROM report AS r"
                     " WHERE owner = %u AND state = 'open' AND hours > 2 ORDER BY id DESC LIMIT 5",
                roll(3) ? "fixed" : "wontfix", id, id % PEOPLE);
        execute(sql);
    }

    execute("SELECT login, state, count(*), total(hours), avg(hours) FROM report JOIN person ON owner = person.id"
            "  GROUP BY 1, 2 ORDER BY 3 DESC;"
            "SELECT author, owner, sum(hours), max(body) FROM remark JOIN report ON report = id GROUP BY 1, 2;"
            "SELECT DISTINCT upper(substr(ltrim(body), 1, 12)) FROM remark WHERE body LIKE '%node%' OR body GLOB '*[{]*';"
            "SELECT id, row_number() OVER (PARTITION BY owner ORDER BY hours), datetime(id * 9999, 'unixepoch') FROM report;"
            "SELECT person, group_concat(title) FROM watch LEFT JOIN report ON report = id GROUP BY person;"
            "SELECT json_object('id', id, 'title', title) ->> 'title' FROM report WHERE id NOT IN (SELECT report FROM watch);"
            "CREATE INDEX by_body ON remark(body);"
            "UPDATE person SET karma = (SELECT sum(length(title)) FROM report WHERE owner = person.id);"
            "DELETE FROM remark WHERE report IN (SELECT id FROM report WHERE state <> 'open');");
    return sqlite3_close(db);
}
