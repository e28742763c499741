import { WireType } from '@bufbuild/protobuf/wire';
import { FragmentReply, Rows } from '../../generated/fragment.ts';

const ROWS_FIELD = 1;
const DATA_FIELD = 1;
const NOTHING = Buffer.alloc(0);

/**
 * Copies a reply's rows once. The generated encoder allocates four times their size, and the garbage of one large
 * result then stops the event loop for everyone. Protobuf's fields may come in any order, so the bytes go last.
 */
export function encodeReply({ rows, ...rest }: FragmentReply): Buffer {
  const outer = FragmentReply.encode(rest);
  if (!rows) return Buffer.from(outer.finish());
  const { data } = rows;
  const inner = Rows.encode({ ...rows, data: NOTHING });
  const head = inner.tag(DATA_FIELD, WireType.LengthDelimited).uint32(data.length).finish();
  outer.tag(ROWS_FIELD, WireType.LengthDelimited).uint32(head.length + data.length);
  return Buffer.concat([outer.finish(), head, data]);
}
