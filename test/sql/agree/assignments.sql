-- Assignment to an element of an array, or to a path in jsonb.

CREATE TABLE parts (id int PRIMARY KEY, tags varchar(2)[], grid int[], doc jsonb);
INSERT INTO parts VALUES (1, '{a,b}', '{{1,2},{3,4}}', '{"a": {"b": 1}, "l": [1, 2]}'), (2, NULL, '{}', NULL);
-- @view
SELECT * FROM parts;

UPDATE parts SET tags[id] = 'z', grid[2][1] = 9.6, doc['a']['c'] = '"x"';
UPDATE parts SET tags[5] = 'e', tags[-1] = tags[2], doc['l'][4] = '5', doc['n'][1]['k'] = NULL, doc['l'][-1] = '6';
INSERT INTO parts (id) VALUES (1), (3) ON CONFLICT (id) DO UPDATE SET doc['a'] = to_jsonb(excluded.id);
UPDATE parts SET doc[1] = 'true' WHERE id = 3;
UPDATE parts SET tags[1] = 'abc';
UPDATE parts SET tags[NULL] = 'a';
UPDATE parts SET tags[1][1] = 'a' WHERE id = 1;
UPDATE parts SET grid[3][1] = 1 WHERE id = 1;
UPDATE parts SET tags = NULL, tags[1] = 'a';
UPDATE parts SET tags[1] = DEFAULT;
UPDATE parts SET id[1] = 1;
UPDATE parts SET doc['a'] = 1;
UPDATE parts SET doc['a']['b'] = '1' WHERE id = 1;
UPDATE parts SET doc['l']['b'] = '1' WHERE id = 1;
UPDATE parts SET doc['l'][-9] = '1' WHERE id = 1;
UPDATE parts SET doc[NULL] = '1';

-- An explicit cast cuts what is too long, and an assignment of the same value does not.
CREATE TABLE cut (given text[], asked varchar(2)[], assigned varchar(2)[]);
INSERT INTO cut (given) VALUES ('{abcd}');
UPDATE cut SET asked = given::varchar(2)[], assigned = given;
SELECT * FROM cut;
