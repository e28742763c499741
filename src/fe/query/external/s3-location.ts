import { invalid } from '../../../common/errors.ts';
import type { S3Bucket } from '../../../generated/table.ts';
import { originOf } from '../../../storage/endpoints.ts';
import { fixedFlag, flag, oneOf } from '../../state/session/variable-kinds.ts';
import type { Options } from './options.ts';

export type S3Access = Omit<S3Bucket, 'bucket'>;

/** Takes the spellings of Doris, StarRocks and Iceberg. With no keys, access is anonymous. */
export function readS3Access(options: Options): S3Access {
  const read = (name: string, ...others: string[]): string =>
    options.text(`s3.${name}`, `aws_${name}`, `aws.s3.${name}`, name, ...others) ?? '';
  // They all speak S3, and the endpoint tells them apart.
  options.value('provider', oneOf('S3', 'OSS', 'COS', 'OBS', 'BOS', 'GCP', 'MINIO'));
  // These would lend the statement the server's own role.
  options.value('aws.s3.use_instance_profile', fixedFlag(false));
  options.value('aws.s3.use_aws_sdk_default_behavior', fixedFlag(false));
  const scheme = options.value('aws.s3.enable_ssl', flag(true)) ? 'https' : 'http';
  // To StarRocks, a region alone means Amazon's.
  const meansAmazon = options.has('aws.s3.region');
  const region = read('region', 'client.region') || 'us-east-1';
  const endpoint = read('endpoint') || (meansAmazon ? `s3.${region}.amazonaws.com` : '');
  const access = {
    endpoint: endpoint && !endpoint.includes('://') ? `${scheme}://${endpoint}` : endpoint,
    region,
    accessKey: read('access_key', 's3.access-key-id'),
    secretKey: read('secret_key', 's3.secret-access-key'),
    sessionToken: read('session_token', 'aws_token', 's3.session-token'),
    pathStyle: options.value('use_path_style', flag(false), 'aws.s3.enable_path_style_access', 's3.path-style-access'),
  };
  if (!access.accessKey !== !access.secretKey)
    throw invalid("Give both 's3.access_key' and 's3.secret_key', or neither");
  if (!/^[\w-]+$/.test(region)) throw invalid("'s3.region' must be a name such as us-east-1");
  return access;
}

function splitUri(uri: string, access: S3Access): { endpoint: string; bucket: string; key: string } {
  const [, scheme = '', host = '', path = ''] = /^(\w+):\/\/([^/]+)\/(.+)$/s.exec(uri) ?? [];
  if (/^s3/i.test(scheme)) return { endpoint: access.endpoint, bucket: host, key: path };
  const [bucket = '', ...rest] = access.pathStyle ? path.split('/') : host.split('.');
  const endpoint = access.endpoint || `${scheme}://${access.pathStyle ? host : rest.join('.')}`;
  return { endpoint, bucket, key: access.pathStyle ? rest.join('/') : path };
}

/** For `locate`, which checks who may reach it. */
export function s3Location(uri: string, access: S3Access): { s3: S3Bucket; key: string } {
  const { endpoint: given, bucket, key } = splitUri(uri, access);
  if (!given) throw invalid("The property 's3.endpoint' is needed");
  const endpoint = originOf(given);
  if (!endpoint) throw invalid("'s3.endpoint' must be [http://]host[:port], with no user or path");
  // It may become part of a host name.
  if (!/^[a-z0-9][\w.-]{1,254}$/i.test(bucket)) throw invalid('The location has no valid bucket name');
  return { s3: { ...access, endpoint, bucket }, key };
}
