/** A benchmark's own way to the MinIO that it has started. */

import { S3Client } from '@aws-sdk/client-s3';

export function clientFor(env: Readonly<Record<string, string>>): S3Client {
  const credentials = { accessKeyId: env.AWS_ACCESS_KEY_ID, secretAccessKey: env.AWS_SECRET_ACCESS_KEY };
  return new S3Client({ endpoint: env.AWS_ENDPOINT_URL, region: env.AWS_REGION, credentials, forcePathStyle: true });
}
