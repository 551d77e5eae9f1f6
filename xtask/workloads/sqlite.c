/* SQLite: fills a shop's database in memory, runs short transactions on it, then the reports in sqlite.sql. */
#include "workload.h"
#include "sqlite3.h"

enum { CUSTOMERS = 4000, PRODUCTS = 1500, ORDERS = 14000, VISITS = 6000 };

static const char schema[] =
    "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, city TEXT,"
    "  referrer INTEGER, spent REAL DEFAULT 0);"
    "CREATE TABLE product(id INTEGER PRIMARY KEY, title TEXT, price REAL CHECK (price > 0), stock INTEGER,"
    "  details TEXT);"
    "CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customer, placed INTEGER, note TEXT);"
    "CREATE TABLE item(sale INTEGER REFERENCES sale ON DELETE CASCADE, line INTEGER,"
    "  product INTEGER REFERENCES product, quantity INTEGER, PRIMARY KEY (sale, line)) WITHOUT ROWID;"
    "CREATE TABLE tag(word TEXT PRIMARY KEY, uses INTEGER);"
    "CREATE INDEX sale_by_customer ON sale(customer, placed);"
    "CREATE INDEX customer_by_name ON customer(name);"
    "CREATE TRIGGER take_stock AFTER INSERT ON item BEGIN"
    "  UPDATE product SET stock = stock - new.quantity WHERE id = new.product; END;";

static const char reports[] = {
#embed "sqlite.sql"
    , 0};

static sqlite3 *db;
static uint64_t rows, sum;

static void require_status(int status, int expected) {
    if (status != expected) {
        fprintf(stderr, "sqlite: %s\n", sqlite3_errmsg(db));
        exit(1);
    }
}

static sqlite3_stmt *prepare(const char *sql, const char **rest) {
    sqlite3_stmt *statement;
    require_status(sqlite3_prepare_v2(db, sql, -1, &statement, rest), SQLITE_OK);
    return statement;
}

/* Runs a statement and adds what it returns to the checksum. */
static void run(sqlite3_stmt *statement) {
    int status;
    for (; (status = sqlite3_step(statement)) == SQLITE_ROW; rows++)
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            const unsigned char *text = sqlite3_column_text(statement, i);
            sum = checksum(sum + 1, text, (size_t)sqlite3_column_bytes(statement, i));
        }
    require_status(status, SQLITE_DONE);
    sqlite3_reset(statement);
}

/* Binds one argument for each letter of `types` (integer, real or text), then runs the statement. */
static void run_with(sqlite3_stmt *statement, const char *types, ...) {
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++)
        if (types[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, unsigned));
        else if (types[i] == 'r')
            sqlite3_bind_double(statement, i + 1, va_arg(arguments, double));
        else
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_TRANSIENT);
    va_end(arguments);
    run(statement);
}

static void execute(const char *sql) { require_status(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK); }

static void finish_step(const char *name, int length) {
    printf("%-48.*s %7llu rows %016llx\n", length, name, (unsigned long long)rows, (unsigned long long)sum);
    rows = sum = 0;
}

static void fill(unsigned customers, unsigned products, unsigned orders) {
    sqlite3_stmt *customer = prepare("INSERT INTO customer VALUES (?, ? || ' ' || ?, upper(?), nullif(?, 0), 0)", NULL);
    sqlite3_stmt *product = prepare("INSERT INTO product VALUES (?1, ?2, ?3, 1000, json_object('colour', ?4,"
                                    "  'weight', ?5, 'sizes', json_array(?5 % 7, ?5 % 11, ?1 % 5)))", NULL);
    sqlite3_stmt *sale = prepare("INSERT INTO sale VALUES (?, ?, ?, ?)", NULL);
    sqlite3_stmt *item = prepare("INSERT INTO item VALUES (?, ?, ?, ?)", NULL);
    char text[RECORD_CAPACITY];
    execute("BEGIN");
    for (unsigned id = 1; id <= customers; id++)
        run_with(customer, "ittti", id, random_word(), random_word(), random_word(), random_below(id));
    for (unsigned id = 1; id <= products; id++) {
        put_sentence(text);
        run_with(product, "itrti", id, text, (99 + random_skewed(90000)) / 100.0, random_word(), random_below(5000));
    }
    for (unsigned id = 1; id <= orders; id++) {
        put_sentence(text);
        run_with(sale, "iiit", id, 1 + random_below(customers), 1600000000 + random_below(90000000), text);
        for (unsigned line = random_below(5) + 1; line > 0; line--)
            run_with(item, "iiii", id, line, 1 + random_skewed(products), 1 + random_skewed(12));
    }
    execute("COMMIT");
    sqlite3_finalize(customer);
    sqlite3_finalize(product);
    sqlite3_finalize(sale);
    sqlite3_finalize(item);
}

/* Point queries and small writes. One query in each visit is parsed and planned afresh. */
static void serve(unsigned customers, unsigned visits) {
    sqlite3_stmt *find = prepare("SELECT id, city FROM customer WHERE name >= ? ORDER BY name LIMIT 3", NULL);
    sqlite3_stmt *charge = prepare("UPDATE customer SET spent = spent + ? WHERE id = ? RETURNING spent", NULL);
    sqlite3_stmt *tag = prepare("INSERT INTO tag VALUES (?, 1) ON CONFLICT DO UPDATE SET uses = uses + 1", NULL);
    for (unsigned visit = 0; visit < visits; visit++) {
        unsigned id = 1 + random_below(customers);
        execute("SAVEPOINT visit");
        run_with(find, "t", random_word());
        char *sql = sqlite3_mprintf("SELECT s.id, count(*), max(i.quantity) FROM sale s JOIN item i ON i.sale = s.id"
                                    " WHERE s.customer = %u AND s.note <> %Q GROUP BY s.id", id, random_word());
        sqlite3_stmt *history = prepare(sql, NULL);
        run(history);
        sqlite3_finalize(history);
        sqlite3_free(sql);
        run_with(charge, "ri", random_below(10000) / 100.0, id);
        run_with(tag, "t", random_word());
        execute(random_below(10) ? "RELEASE visit" : "ROLLBACK TO visit; RELEASE visit");
    }
    sqlite3_finalize(find);
    sqlite3_finalize(charge);
    sqlite3_finalize(tag);
    finish_step("visits", -1);
}

int main(int argc, char **argv) {
    unsigned percent = (unsigned)percent_argument(argc, argv);
    REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
    execute(schema);
    fill(CUSTOMERS * percent / 100, PRODUCTS * percent / 100, ORDERS * percent / 100);
    serve(CUSTOMERS * percent / 100, VISITS * percent / 100);
    for (const char *sql = reports; *(sql += strspn(sql, "\n"));) {
        const char *title = sql;
        sqlite3_stmt *statement = prepare(sql, &sql);
        run(statement);
        sqlite3_finalize(statement);
        finish_step(title, (int)strcspn(title, "\n"));
    }
    require_status(sqlite3_close(db), SQLITE_OK);
    return 0;
}
