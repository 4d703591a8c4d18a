/** The `file` source: the files that a path, a folder or a glob names, followed as they grow and as more appear. */

import type { Source, SourceConnector, SourceSpec } from '../connector.ts';
import { ContentReader, METADATA, probe } from '../content/reader.ts';
import { encodingByName } from '../formats/formats.ts';
import { refuseUnknown, requiredOption } from '../options.ts';
import { absolutePattern } from './glob.ts';
import { FileSource } from './source.ts';

export const fileConnector: SourceConnector = {
  kind: 'range',
  metadata: METADATA,
  async check(spec) {
    refuseUnknown(spec.options, ['connector', 'path'], 'the file source');
    const path = requiredOption(spec.options, 'path', 'the file source');
    const stored = {
      options: { ...spec.options, path: await absolutePattern(path) },
      encoding: spec.encoding ?? encodingByName(path),
    };
    await probe(open({ ...spec, ...stored }));
    return stored;
  },
  open,
};

function open(spec: SourceSpec): Source {
  const { path } = spec.options;
  return new FileSource(path, new ContentReader(spec, spec.encoding ?? encodingByName(path)));
}
