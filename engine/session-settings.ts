/**
 * One session's settings, and the roles that it acts as. Like everything else that a transaction does, a SET is undone
 * if it rolls back.
 */

import { Access, denied } from '../catalog/access.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Role, Schema } from '../catalog/definition.ts';
import { SUPERUSER_ID } from '../catalog/system.ts';
import { SqlError, SqlState } from '../types/errors.ts';
import type { SessionListener } from './api.ts';
import { INITIAL_VALUES, pathNames, reportedChanges, unrecognized, type Values, withSetting } from './settings.ts';

const NO_ROLE = 'none';
const ABOUT_ROLES = ['session_authorization', 'role', 'is_superuser'];

/** Roles are held by id, so that one which takes over a name does not take over the sessions. */
interface State {
  readonly values: Values;
  readonly user: number;
  readonly role: number;
}

export interface SettingsMark {
  readonly lasting: State;
  readonly current: State;
}

export class SessionSettings {
  /** The role that logged in. */
  readonly login: number;
  readonly #startup: State;
  readonly #listener: SessionListener;
  readonly #catalog: () => Catalog;
  readonly #ofServer: () => Values;
  /** `lasting` is what remains after a commit: it leaves out SET LOCAL. */
  #state: SettingsMark;

  constructor(values: Values, login: Role, listener: SessionListener, catalog: () => Catalog, ofServer: () => Values) {
    this.#ofServer = ofServer;
    this.login = login.id;
    this.#listener = listener;
    this.#catalog = catalog;
    const plain = { values, user: login.id, role: login.id };
    this.#startup = this.#with(
      this.#with(plain, 'session_authorization', login.name),
      'role',
      values.get('role') ?? '',
    );
    this.#state = { lasting: this.#startup, current: this.#startup };
    for (const [name, value] of reportedChanges(undefined, this.shown)) listener.parameter(name, value);
  }

  get all(): Values {
    return this.#state.current.values;
  }

  /** With those that tell how the server is now, which no transaction takes back. */
  get shown(): Values {
    return new Map([...this.all, ...this.#ofServer()]);
  }

  find(name: string): string | undefined {
    return this.#ofServer().get(name.toLowerCase()) ?? this.all.get(name.toLowerCase());
  }

  /** The id of `session_user`. */
  get user(): number {
    return this.#state.current.user;
  }

  /** The id of `current_user`, whose privileges count. */
  get role(): number {
    return this.#state.current.role;
  }

  get(name: string): string {
    const value = this.all.get(name.toLowerCase());
    if (value === undefined) throw unrecognized(name);
    return value;
  }

  /** Those in `search_path` that the role may use. The first superuser has the name of a system schema, which `$user` does not mean. */
  namedSchemas(access: Access): Schema[] {
    const own = access.id === SUPERUSER_ID ? '' : (access.role?.name ?? '');
    return pathNames(this.get('search_path'))
      .flatMap((name) => access.catalog.schemaNamed(name === '$user' ? own : name) ?? [])
      .filter((schema) => access.has(schema, 'usage'));
  }

  /** With no value, it goes back to the one at start-up. */
  set(name: string, value: string | undefined, isLocal = false): void {
    const key = name.toLowerCase();
    const atStart =
      key === 'session_authorization' ? this.#catalog().role(this.login)?.name : this.#startup.values.get(key);
    const text = value ?? atStart ?? INITIAL_VALUES.get(key) ?? '';
    const { lasting, current } = this.#state;
    this.restore({
      current: this.#with(current, name, text),
      lasting: isLocal ? lasting : this.#with(lasting, name, text),
    });
  }

  /** RESET ALL leaves the roles as they are. */
  resetAll(): void {
    const reset = (state: State): State => ({
      ...state,
      values: new Map([...this.#startup.values, ...[...state.values].filter(([name]) => ABOUT_ROLES.includes(name))]),
    });
    this.restore({ lasting: reset(this.#state.lasting), current: reset(this.#state.current) });
  }

  discard(): void {
    this.restore({ lasting: this.#startup, current: this.#startup });
  }

  mark(): SettingsMark {
    return this.#state;
  }

  commit(): void {
    this.restore({ lasting: this.#state.lasting, current: this.#state.lasting });
  }

  restore(mark: SettingsMark): void {
    const before = this.all;
    this.#state = mark;
    if (before !== this.all)
      for (const [name, value] of reportedChanges(before, this.all)) this.#listener.parameter(name, value);
  }

  #with(state: State, name: string, text: string): State {
    const key = name.toLowerCase();
    const values = new Map(withSetting(state.values, name, text));
    if (key !== 'role' && key !== 'session_authorization') return { ...state, values };

    const catalog = this.#catalog();
    const id = key === 'role' && text === NO_ROLE ? state.user : catalog.roleNamed(text)?.id;
    if (id === undefined) throw new SqlError(SqlState.invalidParameterValue, `role "${text}" does not exist`);
    values.set('is_superuser', catalog.role(id)?.superuser ? 'on' : 'off');
    if (key === 'role') {
      if (!new Access(catalog, state.user).mayBecome(id)) throw denied(`permission denied to set role "${text}"`);
      return { values, user: state.user, role: id };
    }
    if (id !== this.login && !catalog.role(this.login)?.superuser)
      throw denied(`permission denied to set session authorization "${text}"`);
    return { values: values.set('role', NO_ROLE), user: id, role: id };
  }
}
