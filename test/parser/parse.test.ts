import { PGlite } from '@electric-sql/pglite';
import fc from 'fast-check';
import { loadModule, scanSync } from 'libpg-query';
import { describe, expect, test } from 'vitest';
import { parse } from '../../parser/parse.ts';
import { parseScript } from '../../parser/script.ts';
import { scan } from '../../parser/tokens.ts';
import { MAX_STATEMENT_BYTES } from '../../types/limits.ts';

const CONNECTOR = "WITH (connector = 'file')";

const syntaxOf = async (text) => (await parse(text))[0].syntax;
const offsetOf = (text, part) => Buffer.from(text).indexOf(part);

/** Parses `marked` without its `^`, and returns the error, with where the `^` was. */
async function failure(marked) {
  const error = await parse(marked.replace('^', '')).then(
    () => expect.unreachable(`parsed: ${marked.slice(0, 200)}`),
    (error) => error,
  );
  return { code: error.code, message: error.message, location: error.fields.location, mark: offsetOf(marked, '^') };
}

describe("PostgreSQL's statements", () => {
  const PLAIN = [
    "SELECT 'é;', \"a;\"\"b\", $x$ ; $$ $x$, E'\\';', U&'\\00e9' /* ; /* ; */ */ -- ;\n, a IN (1, 2), ARRAY[1]",
    "SELECT E'a'\n -- more\n'\\';'",
    '(SELECT 1) UNION (SELECT a$$b)',
    'CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN atomic END; SELECT 2; END',
    'CREATE OR REPLACE PROCEDURE p() BEGIN ATOMIC END',
    'CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)',
    'SELECT begin atomic',
    "EXPLAIN (VERBOSE) CREATE MATERIALIZED VIEW v AS SELECT * FROM TUMBLE(t, at, INTERVAL '1 minute')",
    'EXPLAIN (SELECT 1)',
    'SHOW timezone',
    'SHOW "sources"',
    'SHOW tables.size',
    'SELECT a\u00a0',
    // The words of extensions, as ordinary names and in strings.
    "SELECT 'a ASOF JOIN b', 'EMIT ON WINDOW CLOSE', flush, source, sink, subscribe, secret, emit",
    'CREATE TABLE include (watermark int, append int, format text, UNIQUE (append) INCLUDE (format)) USING format',
    'CREATE TABLE IF NOT EXISTS s.format PARTITION OF include FOR VALUES FROM (1) TO (2)',
    'CREATE TABLE t AS SELECT f(a) format, (b) include FROM watermark FOR UPDATE',
    'CREATE TABLE t (a text DEFAULT substring(watermark FOR system_time))',
    'CREATE INDEX ON t (a) INCLUDE (b)',
    'SELECT * FROM asof JOIN s.asof LEFT JOIN a AS asof JOIN b "asof" JOIN c ON x = asof JOIN d ON true ON true ON true ON true',
    'SELECT asof.a FROM t asof, u JOIN v ON a < b AT TIME ZONE asof JOIN w ON NOT asof JOIN x USING (asof)',
    'COPY subscribe (subscribe) TO STDOUT',
    'DECLARE subscribe CURSOR FOR SELECT subscribe',
  ];

  test.each(PLAIN)('%s is the same beside a statement of ours', async (sql) => {
    const alone = await parse(`/* é */      ${sql} ; SELECT 1`);
    const mixed = await parse(`/* é */FLUSH;${sql} ; SELECT 1`);
    expect(alone.map(({ syntax, text }) => [syntax.kind, text])).toEqual([
      ['postgres', sql],
      ['postgres', 'SELECT 1'],
    ]);
    expect(mixed).toEqual([{ syntax: { kind: 'flush' }, text: 'FLUSH' }, ...alone]);
  });

  test.each(['', ' ', ';;', '-- asof', '/* a */ ;'])('%j has no statements', async (text) => {
    expect(await parse(text)).toEqual([]);
  });

  test('integers arrive intact', async () => {
    const { node } = await syntaxOf('VALUES (-1, 0, -/* */5, -(7), 2147483647, -2147483648, -9007199254740993)');
    const constants = node.SelectStmt.valuesLists[0].List.items.map(({ A_Const }) => A_Const);
    const values = constants.map(({ ival, fval }) => fval?.fval ?? ival.ival ?? 0);
    expect(values).toEqual([-1, 0, -5, -7, 2147483647, '-2147483648', '-9007199254740993']);
  });

  test("errors have PostgreSQL's code, message and position", async () => {
    const postgres = new PGlite();
    for (const sql of [
      'SELEC 1',
      "SELECT '😀é' FROM FROM",
      'SELECT 1 +',
      'SELECT 1 + ; SELECT 2',
      'SELECT (1; SELECT 2',
      'SELECT 1); SELECT 2',
      "SELECT 'é', 'open; SELECT 2",
      'SELECT "open',
      'SELECT $a$ open',
      'SELECT 1 /* open',
      'SELECT ""',
      'SELECT 1x',
      "SELECT E'\\xff'",
      "SELECT E'\\u12'",
      "SELECT U&'\\12'",
      'SELECT 1 LIMIT 1, 2',
      'SELECT 1::float(99)',
      'SELECT sum(1) OVER (ROWS UNBOUNDED FOLLOWING)',
      'SELECT UNIQUE (SELECT 1)',
      'SELECT * FROM a.b.c.d',
      'CREATE TABLE t (a int REFERENCES u MATCH PARTIAL)',
      'CREATE TABLE t (a int, CHECK (a > 0) DEFERRABLE)',
      'CREATE ROLE none',
    ]) {
      const expected = await postgres.exec(sql).catch((error) => error);
      const before = expected.position && [...sql].slice(0, expected.position - 1).join('');
      const location = before === undefined ? undefined : Buffer.byteLength(before);
      expect(await failure(sql), sql).toMatchObject({ code: expected.code, message: expected.message, location });
    }
    await postgres.close();
  });

  test("strings, names and semicolons lie where PostgreSQL's scanner finds them", async () => {
    await loadModule();
    const bits = [
      "'",
      "''",
      '"',
      "E'",
      "U&'",
      '\\',
      '$$',
      '$a$',
      '$1',
      '/*',
      '*/',
      '--',
      '\n',
      ' ',
      ';',
      'é',
      'e',
      '1',
      '.',
      '+',
    ];
    const isWatched = (text) => /^(;|[^-/]*['"]|\$\D)/s.test(text);
    let compared = 0;
    const property = fc.property(fc.array(fc.constantFrom(...bits), { minLength: 1, size: 'medium' }), (parts) => {
      const bytes = Buffer.from(parts.join(''));
      let expected: { start: number; end: number }[];
      try {
        expected = scanSync(bytes.toString()).tokens.filter(({ tokenName }) => !tokenName.endsWith('COMMENT'));
      } catch {
        return;
      }
      const texts = (tokens) => tokens.map(({ start, end }) => bytes.toString('utf8', start, end)).filter(isWatched);
      expect(texts([...scan(bytes)])).toEqual(texts(expected));
      compared++;
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
    expect(compared).toBeGreaterThan(200);
  });
});

describe('streaming statements', () => {
  test('CREATE SOURCE', async () => {
    const text = `SELECT 'é'; CREATE SOURCE IF NOT EXISTS app."Clicks" (
        price numeric(8, 2) NOT NULL, tags int[] DEFAULT ARRAY[1, 2], "é" int AS CAST(price AS int) + 7,
        long int GENERATED ALWAYS AS (8) STORED
      ) WITH (Connector = File, scan.startup."Mode" = 'it''s', a = -3, b = 0, c = 1.50, d = E'\\t', e = '', table = TRUE)
      FORMAT PLAIN ENCODE CSV (delimiter = $$;$$); FLUSH`;
    const [, { syntax }, flush] = await parse(text);
    expect(flush.syntax).toEqual({ kind: 'flush' });
    expect(syntax).toMatchObject({
      kind: 'createSource',
      ifNotExists: true,
      name: { schemaname: 'app', relname: 'Clicks', location: offsetOf(text, 'app') },
      columns: [
        { colname: 'price', location: offsetOf(text, 'price'), typeName: { location: offsetOf(text, 'numeric') } },
        { colname: 'tags', constraints: [{ Constraint: { contype: 'CONSTR_DEFAULT' } }] },
        {
          colname: 'é',
          constraints: [{ Constraint: { contype: 'CONSTR_GENERATED', location: offsetOf(text, 'AS CAST') } }],
        },
        { colname: 'long', constraints: [{ Constraint: { contype: 'CONSTR_GENERATED' } }] },
      ],
    });
    expect(syntax.columns[2].constraints[0].Constraint.raw_expr.A_Expr.location).toBe(offsetOf(text, '+ 7'));
    expect(syntax.connector.options.map(({ name, value }) => `${name}=${value}`).join(' ')).toBe(
      "connector=file scan.startup.mode=it's a=-3 b=0 c=1.50 d=\t e= table=true",
    );
    expect(syntax.connector.encoding).toEqual({
      format: 'plain',
      encode: 'csv',
      options: [{ name: 'delimiter', value: ';', location: offsetOf(text, 'delimiter'), span: expect.any(Array) }],
    });
  });

  test('CREATE SINK', async () => {
    const query = 'WITH c AS (SELECT 1) SELECT now()::timestamp WITH TIME ZONE FROM f() WITH ORDINALITY';
    const head = 'CREATE SINK out AS ';
    const { node } = await syntaxOf(' '.repeat(head.length) + query);
    expect(await syntaxOf(`${head}${query} ${CONNECTOR}`)).toMatchObject({ ifNotExists: false, query: node });

    const text = `EXPLAIN CREATE SINK out FROM app.v ${CONNECTOR}`;
    const fromClause = [{ RangeVar: { schemaname: 'app', relname: 'v', location: offsetOf(text, 'app') } }];
    expect(await syntaxOf(text)).toMatchObject({
      kind: 'explain',
      statement: { kind: 'createSink', name: { relname: 'out' }, query: { SelectStmt: { fromClause } } },
    });
  });

  test.each([
    [`CREATE SOURCE include ${CONNECTOR}`, { name: { relname: 'include' }, columns: [] }],
    [`CREATE SOURCE if (watermark int, include int) ${CONNECTOR}`, { ifNotExists: false, name: { relname: 'if' } }],
    ['DROP SOURCE a', { kind: 'dropStream', object: 'source', ifExists: false, cascade: false }],
    [
      'drop sink if exists a, B cascade',
      { names: [{ relname: 'a' }, { relname: 'b' }], ifExists: true, cascade: true },
    ],
    ['DROP SINK cascade RESTRICT', { object: 'sink', names: [{ relname: 'cascade' }], cascade: false }],
    ['SHOW SOURCES', { kind: 'showObjects', object: 'source' }],
    ['SHOW SINKS;', { kind: 'showObjects', object: 'sink' }],
    ['show tables', { kind: 'showObjects', object: 'table' }],
    ['SHOW VIEWS', { kind: 'showObjects', object: 'view' }],
    ['SHOW MATERIALIZED /* */ VIEWS', { kind: 'showObjects', object: 'materialized view' }],
    ['SHOW CREATE MATERIALIZED VIEW v', { kind: 'showCreate', object: 'materialized view', name: { location: 30 } }],
  ])('%s', async (text, expected) => {
    expect(await syntaxOf(text)).toMatchObject(expected);
  });

  test.each([
    ['FLUSH ^now', 'now'],
    ['CREATE SOURCE ^(a int)', '('],
    ['CREATE SOURCE ^select (a int)', 'select'],
    ['CREATE SOURCE s (a int)^;', ';'],
    ['CREATE SOURCE s (a int, ^)', ')'],
    ['CREATE SOURCE s (a^, b int)', ','],
    ['CREATE SOURCE s (a int^', undefined],
    ['CREATE SOURCE s (a int^; FLUSH', ';'],
    ['CREATE SOURCE s ("é" int AS 1 +^, b int)', ','],
    ['CREATE SOURCE s (a ^AS 1)', 'AS'],
    ['CREATE SOURCE s (a int AS 1 ^2)', '2'],
    ["CREATE SOURCE s WITH (a ^'b')", "'b'"],
    ['CREATE SOURCE s WITH (a = 1 ^+ 2)', '+'],
    ['CREATE SOURCE s WITH (a = ^$1)', '$1'],
    [`CREATE SOURCE s ${CONNECTOR} FORMAT PLAIN ^JSON`, 'JSON'],
    [`CREATE SINK s AS ^DELETE FROM t ${CONNECTOR}`, 'DELETE'],
    [`CREATE SINK s AS SELECT 'é' FROM ^${CONNECTOR}`, 'WITH'],
    [`CREATE SINK s AS ^${CONNECTOR}`, 'WITH'],
    ['CREATE SINK s FROM v ^WHERE true', 'WHERE'],
    ['DROP SINK ^current_date', 'current_date'],
    ['DROP SOURCE a,^', undefined],
    ['SHOW CREATE ^INDEX i', 'INDEX'],
  ])('%s is a syntax error', async (marked, near) => {
    const { mark, ...error } = await failure(`SELECT '😀'; ${marked}`);
    const message = near === undefined ? 'syntax error at end of input' : `syntax error at or near "${near}"`;
    expect(error).toEqual({ code: '42601', message, location: mark });
  });

  test('an unterminated string is quoted as it was written', async () => {
    const { message, location, mark } = await failure("CREATE SOURCE s (a text AS ^'open)");
    expect([message, location]).toEqual([`unterminated quoted string at or near "'open)"`, mark]);
  });

  test.each([
    ['SELECT * FROM a ASOF JOIN b ON true', ['asof']],
    ['SELECT * FROM zone asof /* */ LEFT JOIN b ON true', ['asof']],
    ['SELECT * FROM s.only ASOF JOIN (b JOIN c ON true) ON true', ['asof', undefined]],
    [
      `CREATE SINK s AS SELECT * FROM (SELECT 1) x JOIN b ON x.k = 1 ASOF JOIN c ON true ${CONNECTOR}`,
      ['asof', undefined],
    ],
    [
      'SELECT * FROM a JOIN d FOR SYSTEM_TIME AS OF PROCTIME() AS e ON true JOIN f ON true',
      [undefined, 'process time'],
    ],
    ['SELECT * FROM a AS asof JOIN b ON true', [undefined]],
  ])('%s marks the right join', async (text, kinds) => {
    const found = [];
    JSON.stringify(await parse(text), (key, value) => {
      if (key === 'JoinExpr') found.push(value.point?.kind);
      return value;
    });
    expect(found).toEqual(kinds);
  });

  test.each([
    'SELECT a FROM t ^EMIT ON WINDOW CLOSE',
    'SELECT * FROM a ^FOR SYSTEM_TIME AS OF PROCTIME() JOIN b ON true',
    'CREATE MATERIALIZED VIEW v AS SELECT a FROM t EMIT ON WINDOW CLOSE ^LIMIT 1',
    'CREATE TABLE t (at date, WATERMARK FOR at ^at) APPEND ONLY',
    'COPY (SUBSCRIBE v ^LIMIT 1) TO STDOUT',
  ])('%s is out of place', async (marked) => {
    const { code, location, mark } = await failure(`SELECT '😀'; ${marked}`);
    expect([code, location]).toEqual(['42601', mark]);
  });

  test('an option is given once', async () => {
    const { code, location, mark } = await failure('CREATE SOURCE s WITH (a.b = 1, ^A.B = 2)');
    expect([code, location]).toEqual(['22023', mark]);
  });

  test.each([
    ['SELECT * FROM a JOIN d ^FOR SYSTEM_TIME AS OF a.at ON true', 'FOR SYSTEM_TIME as of anything but PROCTIME()'],
    [
      'SELECT * FROM t ^MATCH_RECOGNIZE (PARTITION BY k ORDER BY at PATTERN (a b+) DEFINE b AS n > 1)',
      'MATCH_RECOGNIZE',
    ],
    ['SELECT * FROM t ^MATCH_RECOGNIZE (ORDER BY at PATTERN (a) DEFINE a AS n > 1)', 'MATCH_RECOGNIZE'],
    ['SELECT * FROM t ^MATCH_RECOGNIZE (PATTERN (a) DEFINE a AS n > 1)', 'MATCH_RECOGNIZE'],
    ['SELECT * FROM t ^MATCH_RECOGNIZE (MEASURES last(a.n) AS n PATTERN (a) DEFINE a AS n > 1)', 'MATCH_RECOGNIZE'],
    ['ALTER SOURCE s ^RENAME TO t', 'this form of ALTER SOURCE'],
    [`CREATE SOURCE s (a int, ^PRIMARY KEY (a)) ${CONNECTOR}`, 'a table constraint on a source'],
    [`EXPLAIN ^(ANALYZE) CREATE SINK s FROM v ${CONNECTOR}`, 'EXPLAIN of CREATE SINK with options'],
  ])('%s is refused by name', async (marked, feature) => {
    const { mark, ...error } = await failure(`SELECT '😀'; ${marked}`);
    expect(error).toEqual({ code: '0A000', message: `${feature} is not supported`, location: mark });
  });
});

describe('limits', () => {
  const NESTINGS = {
    parentheses: (levels) => `SELECT ${'('.repeat(levels)}1${')'.repeat(levels)}`,
    calls: (levels) => `SELECT ${'f('.repeat(levels)}1${')'.repeat(levels)}`,
    operators: (levels) => `SELECT 1${'+1'.repeat(levels)}`,
    unions: (levels) => `SELECT 1${' UNION SELECT 1'.repeat(levels)}`,
    negations: (levels) => `CREATE SINK s AS SELECT ${'NOT '.repeat(levels)}a ${CONNECTOR}`,
  };

  test.each(Object.entries(NESTINGS))('%s nest only so deep', async (_, nest) => {
    for (const levels of [1001, 30_000]) expect((await failure(nest(levels))).code).toBe('54001');
    expect(JSON.stringify(await parse(nest(990)))).toContain('SelectStmt');
  });

  test('long lists, and parentheses in strings, are not deep', async () => {
    expect(await parse(`SELECT '${'('.repeat(2000)}' WHERE a${' OR a'.repeat(2000)}`)).toHaveLength(1);
  });

  test('the size limit is for each statement', async () => {
    const select = (bytes) => `SELECT /*${' '.repeat(bytes - 12)}*/1`;
    expect(await parse(`${select(MAX_STATEMENT_BYTES)};${select(20)}`)).toHaveLength(2);
    expect(await failure(`FLUSH; ${select(MAX_STATEMENT_BYTES + 1)}`)).toMatchObject({ code: '54000', location: 7 });
  });

  test('a zero byte is refused', async () => {
    expect(await failure("SELECT 'é\0'")).toMatchObject({ code: '22021', location: 10 });
  });

  test('large texts give the same answers, each to its own caller', async () => {
    const insert = (table) => `INSERT INTO ${table} VALUES ${"(-1, 'é'), ".repeat(7000)}(0, '')`;
    const texts = [insert('a'), `${insert('b')}, ^,`, `FLUSH; ${insert('c')}, (1 IN (${'1,'.repeat(9000)}2)); FLUSH`];
    const [first, error, third] = await Promise.all([parse(texts[0]), failure(texts[1]), parse(texts[2])]);
    expect(JSON.stringify(first)).toBe(JSON.stringify(await parseScript(texts[0])));
    expect(error).toMatchObject({ code: '42601', location: error.mark });
    expect(JSON.stringify(third)).toBe(JSON.stringify(await parseScript(texts[2])));
  });
});
