/** What the parser makes of SQL text. Locations are UTF-8 byte offsets into the whole text that it was given. */

import type { ColumnDef, CreateStmt, CreateTableAsStmt, FetchStmt, JoinExpr, Node, RangeVar } from 'libpg-query';

export interface Option {
  /** In lower case, with its dots: `scan.startup.mode`. */
  readonly name: string;
  /** A string, number or word, as text. */
  readonly value: string;
  readonly location: number;
  /** Set in place of a value, by `name = SECRET secret`. */
  readonly secret?: RangeVar;
  /** Where the value lies, in bytes from the start of its statement. */
  readonly span: readonly [start: number, end: number];
}

/** `WITH (options) FORMAT format ENCODE encode (options)`. Words are in lower case. */
export interface ConnectorClause {
  readonly options: readonly Option[];
  readonly encoding?: { readonly format: string; readonly encode: string; readonly options: readonly Option[] };
}

/** `INCLUDE item [AS name]`. */
export interface Include {
  readonly item: string;
  readonly name?: string;
  readonly location: number;
}

/** `WATERMARK FOR column AS expression`. */
export interface WatermarkClause {
  /** A ColumnRef. */
  readonly column: Node;
  readonly expression: Node;
}

/** What CREATE TABLE may have beyond PostgreSQL's grammar. */
export interface TableClauses extends ConnectorClause {
  readonly watermark?: WatermarkClause;
  readonly appendOnly: boolean;
  readonly includes: readonly Include[];
  /** `FROM source TABLE 'upstream'`. */
  readonly replica?: { readonly source: RangeVar; readonly upstream: string };
}

/** PostgreSQL's node, with `ASOF JOIN` or `FOR SYSTEM_TIME AS OF PROCTIME()` noted in it. */
export interface Join extends JoinExpr {
  point?: { readonly kind: 'asof' | 'process time'; readonly location: number };
}

export interface CreateView extends CreateTableAsStmt {
  /** EMIT ON WINDOW CLOSE. */
  emitsOnClose?: true;
  /** OR REPLACE. */
  replaces?: true;
}

export interface Fetch extends FetchStmt {
  options?: readonly Option[];
}

/** It stands in PostgreSQL's tree wherever a query may: alone, in COPY, or in DECLARE. */
export interface SubscribeStmt {
  readonly subject: { readonly relation: RangeVar } | { readonly query: Node };
  readonly since?: Option;
  readonly options: readonly Option[];
}

export type SecretOrigin = { readonly kind: 'value' | 'env' | 'file'; readonly text: string };

export type SourceAlteration =
  | { readonly kind: 'pause' | 'resume' }
  | { readonly kind: 'add'; readonly column: ColumnDef }
  | { readonly kind: 'set'; readonly options: readonly Option[] };

export type Syntax =
  /** A statement of PostgreSQL's own grammar. */
  | { readonly kind: 'postgres'; readonly node: Node }
  | {
      readonly kind: 'createSource';
      readonly name: RangeVar;
      readonly ifNotExists: boolean;
      /** `name type AS expression` arrives as a column with a CONSTR_GENERATED constraint. */
      readonly columns: readonly ColumnDef[];
      readonly watermark?: WatermarkClause;
      readonly includes: readonly Include[];
      readonly connector: ConnectorClause;
    }
  | { readonly kind: 'alterSource'; readonly name: RangeVar; readonly alteration: SourceAlteration }
  | { readonly kind: 'createTable'; readonly node: CreateStmt; readonly clauses: TableClauses }
  | {
      readonly kind: 'putSecret';
      readonly name: RangeVar;
      readonly mode: 'create' | 'create if missing' | 'alter';
      readonly origin: SecretOrigin;
    }
  | {
      readonly kind: 'createSink';
      readonly name: RangeVar;
      readonly ifNotExists: boolean;
      /** A SelectStmt. `FROM relation` arrives as `SELECT * FROM relation`. */
      readonly query: Node;
      readonly emitsOnClose?: true;
      readonly connector: ConnectorClause;
    }
  | {
      readonly kind: 'dropStream';
      readonly object: 'source' | 'sink' | 'secret';
      readonly names: readonly RangeVar[];
      readonly ifExists: boolean;
      readonly cascade: boolean;
    }
  | {
      readonly kind: 'showObjects';
      readonly object: 'source' | 'sink' | 'secret' | 'table' | 'view' | 'materialized view';
    }
  | {
      readonly kind: 'showCreate';
      readonly object: 'source' | 'sink' | 'table' | 'view' | 'materialized view';
      readonly name: RangeVar;
    }
  /** EXPLAIN of one of our own statements. EXPLAIN of PostgreSQL's is an ExplainStmt. */
  | { readonly kind: 'explain'; readonly statement: Syntax }
  /** No text makes this one: it comes by HTTP. */
  | {
      readonly kind: 'ingest';
      readonly table: RangeVar;
      readonly encoding: {
        readonly format: string;
        readonly encode: string;
        readonly options: Readonly<Record<string, string>>;
      };
      readonly body: Uint8Array;
    }
  | { readonly kind: 'flush' };

export interface Statement {
  readonly syntax: Syntax;
  /** As the user wrote it, without the semicolon. */
  readonly text: string;
}
