// Thrift's compact protocol, in which Parquet writes its footers.

export const WIRE = { true: 1, false: 2, i8: 3, i16: 4, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 } as const;
const DOUBLE = 7;
const SET = 10;
const MAP = 11;
const UUID = 13;
/** Parquet's own structures go about 6 deep. */
const MAX_DEPTH = 32;

/** A boolean is all in its wire type. A list's items share one wire type, and none of ours is empty. */
export interface Field {
  wire: number;
  value?: number | Buffer | Field[] | Struct;
}
export type Struct = Map<number, Field>;

export function numberIn(struct: Struct | undefined, id: number): number | undefined {
  const value = struct?.get(id)?.value;
  return typeof value === 'number' ? value : undefined;
}

export function structIn(struct: Struct | undefined, id: number): Struct | undefined {
  const value = struct?.get(id)?.value;
  return value instanceof Map ? value : undefined;
}

export function textIn(struct: Struct, id: number): string | undefined {
  const value = struct.get(id)?.value;
  return Buffer.isBuffer(value) ? value.toString() : undefined;
}

/** Throws a plain Error at anything malformed. Every step consumes a byte, so time is bounded by the input. */
export class ThriftReader {
  readonly #data: Buffer;
  offset: number;

  constructor(data: Buffer, offset = 0) {
    this.#data = data;
    this.offset = offset;
  }

  /** The id and wire type of each field of a struct. The caller consumes each value before asking for the next. */
  *fields(): Iterable<[id: number, wire: number]> {
    for (let id = 0, header = this.#byte(); header !== 0; header = this.#byte()) {
      id = header >> 4 === 0 ? this.#signed() : id + (header >> 4);
      yield [id, header & 15];
    }
  }

  /** Starts a field that must be a list of structs, and gives their number. */
  structCount(wire: number): number {
    const [count, itemWire] = wire === WIRE.list ? this.#listHeader() : [1, 0];
    if (count > 0 && itemWire !== WIRE.struct) throw new Error('a list of structures is malformed');
    return count;
  }

  struct(depth = 0): Struct {
    const struct: Struct = new Map();
    for (const [id, wire] of this.fields()) struct.set(id, this.field(wire, depth + 1));
    return struct;
  }

  field(wire: number, depth = 0): Field {
    if (depth > MAX_DEPTH) throw new Error('it is nested too deeply');
    if (wire === WIRE.i8) return { wire, value: this.#byte() };
    if (wire >= WIRE.i16 && wire <= WIRE.i64) return { wire, value: this.#signed() };
    if (wire === WIRE.struct) return { wire, value: this.struct(depth) };
    if (wire === WIRE.binary) {
      const length = this.#unsigned();
      this.#advance(length);
      return { wire, value: this.#data.subarray(this.offset - length, this.offset) };
    }
    // No list that we keep is read this way.
    this.skip(wire, depth);
    return { wire };
  }

  skip(wire: number, depth = 0): void {
    if (depth > MAX_DEPTH) throw new Error('it is nested too deeply');
    if (wire === WIRE.true || wire === WIRE.false) return;
    if (wire >= WIRE.i16 && wire <= WIRE.i64) this.#unsigned();
    else if (wire === WIRE.binary) this.#advance(this.#unsigned());
    else if (wire === WIRE.struct) this.#skipStruct(depth + 1);
    else if (wire === WIRE.list || wire === SET) this.#skipItems(...this.#listHeader(), depth + 1);
    else if (wire === MAP) this.#skipMap(depth + 1);
    else if (wire === WIRE.i8) this.#advance(1);
    else if (wire === DOUBLE) this.#advance(8);
    else if (wire === UUID) this.#advance(16);
    else throw new Error(`it holds a field of unknown type ${wire}`);
  }

  #skipStruct(depth: number): void {
    for (let header = this.#byte(); header !== 0; header = this.#byte()) {
      if (header >> 4 === 0) this.#unsigned();
      this.skip(header & 15, depth);
    }
  }

  #skipItems(count: number, wire: number, depth: number): void {
    // Outside a field's header, a boolean takes a byte.
    const itemWire = wire === WIRE.true || wire === WIRE.false ? WIRE.i8 : wire;
    for (let index = 0; index < count; index++) this.skip(itemWire, depth);
  }

  #skipMap(depth: number): void {
    const count = this.#unsigned();
    const wires = count > 0 ? this.#byte() : 0;
    for (let index = 0; index < count; index++) {
      this.#skipItems(1, wires >> 4, depth);
      this.#skipItems(1, wires & 15, depth);
    }
  }

  #listHeader(): [count: number, wire: number] {
    const header = this.#byte();
    const count = header >> 4 === 15 ? this.#unsigned() : header >> 4;
    if (count > this.#data.length - this.offset) throw new Error('it ends early');
    return [count, header & 15];
  }

  #advance(bytes: number): void {
    this.offset += bytes;
    if (this.offset > this.#data.length) throw new Error('it ends early');
  }

  #byte(): number {
    const byte = this.#data[this.offset++];
    if (byte === undefined) throw new Error('it ends early');
    return byte;
  }

  #unsigned(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.#byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Error('a number is too long');
  }

  #signed(): number {
    const zigzag = this.#unsigned();
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }
}

export function encodeStruct(struct: Struct): Buffer {
  const bytes: number[] = [];
  const unsigned = (value: number): void => {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
    bytes.push(rest);
  };
  const signed = (value: number): void => unsigned(value < 0 ? -2 * value - 1 : 2 * value);
  const write = ({ wire, value }: Field): void => {
    if (typeof value === 'number') {
      if (wire === WIRE.i8) bytes.push(value);
      else signed(value);
    } else if (Buffer.isBuffer(value)) {
      unsigned(value.length);
      for (const byte of value) bytes.push(byte);
    } else if (Array.isArray(value)) {
      bytes.push(0xf0 | (value[0]?.wire ?? WIRE.struct));
      unsigned(value.length);
      value.forEach(write);
    } else if (value !== undefined) {
      for (const [id, field] of value) {
        bytes.push(field.wire);
        signed(id);
        write(field);
      }
      bytes.push(0);
    }
  };
  write({ wire: WIRE.struct, value: struct });
  return Buffer.from(bytes);
}

export const i32 = (value: number): Field => ({ wire: WIRE.i32, value });
export const i64 = (value: number): Field => ({ wire: WIRE.i64, value });
export const text = (value: string): Field => ({ wire: WIRE.binary, value: Buffer.from(value) });
export const list = (value: Field[]): Field => ({ wire: WIRE.list, value });

/** From fields by id. Those that are undefined are left out. */
export function struct(fields: Record<number, Field | undefined>): Field & { value: Struct } {
  const entries = Object.entries(fields).flatMap(([id, field]) => (field ? [[Number(id), field] as const] : []));
  return { wire: WIRE.struct, value: new Map(entries) };
}
