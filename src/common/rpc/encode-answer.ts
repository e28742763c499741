import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { FragmentAnswer, FragmentAnswers } from '../../generated/backend.ts';
import { FragmentReply, Rows } from '../../generated/fragment.ts';
import { encoded, type Item } from './batches.ts';

const [ANSWERS_FIELD, REPLY_FIELD, ROWS_FIELD, DATA_FIELD] = [1, 2, 1, 1];
const NOTHING = Buffer.alloc(0);
const SMALL_BYTES = 8 * 1024;

/**
 * Leaves long rows where they are. The generated encoder would copy them several times, and the garbage of one large
 * result then stops the event loop for everyone. Protobuf's fields may come in any order, so the bytes go last.
 */
export function encodeAnswer(answer: FragmentAnswer): Item {
  const { call, reply } = answer;
  const data = reply?.rows?.data;
  if (!data || data.length <= SMALL_BYTES) return [encoded(FragmentAnswers, { answers: [answer] })];
  const levels: [fields: BinaryWriter, last: number][] = [
    [Rows.encode({ ...(reply.rows as Rows), data: NOTHING }), DATA_FIELD],
    [FragmentReply.encode({ ...reply, rows: undefined }), ROWS_FIELD],
    [FragmentAnswer.encode({ call }), REPLY_FIELD],
    [new BinaryWriter(), ANSWERS_FIELD],
  ];
  const pieces: Uint8Array[] = [data];
  let length = data.length;
  for (const [fields, last] of levels) {
    const head = fields.tag(last, WireType.LengthDelimited).uint32(length).finish();
    pieces.unshift(head);
    length += head.length;
  }
  return pieces;
}
