/** Distances between vectors, and places on the globe. */
import { arrayType } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { kernelCall } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { BOOLEAN, DOUBLE, STRING } from '../typing/kinds.ts';
import { integerLiteral, literal } from '../typing/literals.ts';
import { kernel, type ScalarDefinition, scalar } from './definition.ts';

const ofVectors =
  (name: string) =>
  (...vectors: Scalar[]): Scalar =>
    kernelCall(name, DOUBLE, ...vectors.map((vector) => castTo(vector, arrayType(DOUBLE))));

/** As Shape::Kind in native/exec/functions/geography.cc. */
const [ANY_SHAPE, POLYGON] = [0, 3];

const checkedShape = (kind: number) => (text: Scalar) => kernelCall('st_checked', STRING, text, integerLiteral(kind));

/** A point that is made on the spot need not become text. */
function contains(shape: Scalar, point: Scalar): Scalar {
  return point.kind === 'function' && point.name === 'st_point'
    ? kernelCall('st_contains_place', BOOLEAN, shape, ...point.args)
    : kernelCall('st_contains', BOOLEAN, shape, point);
}

export const DISTANCE_FUNCTIONS: ScalarDefinition[] = [
  scalar(
    'L2_DISTANCE(any, any)',
    'The Euclidean distance between two arrays of one length; NULL if either holds a NULL.',
    ofVectors('l2_distance'),
  ),
  scalar('L1_DISTANCE(any, any)', 'Their Manhattan distance.', ofVectors('l1_distance')),
  scalar('INNER_PRODUCT(any, any)', 'Their dot product.', ofVectors('inner_product')),
  scalar('COSINE_SIMILARITY(any, any)', 'The cosine of their angle; NULL for zeros.', ofVectors('cosine_similarity')),
  scalar('COSINE_DISTANCE(any, any)', '1 minus that.', (...vectors) =>
    arithmetic('SUBTRACT', literal(DOUBLE, 1), ofVectors('cosine_similarity')(...vectors)),
  ),
  kernel(
    'ST_DISTANCE_SPHERE(double, double, double, double)',
    'Metres between two places, each a longitude and a latitude; NULL if one is out of range.',
    DOUBLE,
  ),
  kernel('ST_POINT(double, double)', 'The point at a longitude and latitude. A shape is its well-known text.', STRING),
  kernel('ST_CIRCLE(double, double, double)', 'The circle around such a place, with a radius in metres.', STRING),
  scalar(
    'ST_POLYGON|ST_POLYFROMTEXT|ST_POLYGONFROMTEXT(string)',
    'A polygon such as `POLYGON ((0 0, 9 0, 0 9, 0 0))`, within a hemisphere and of up to 10,000 vertices. NULL if it is open or crosses itself.',
    checkedShape(POLYGON),
  ),
  scalar(
    'ST_GEOMFROMTEXT|ST_GEOMETRYFROMTEXT|ST_ASTEXT|ST_ASWKT(string)',
    'The text, if it is a point, circle or polygon.',
    checkedShape(ANY_SHAPE),
  ),
  kernel('ST_X(string)', "A point's longitude.", DOUBLE),
  kernel('ST_Y(string)', "A point's latitude.", DOUBLE),
  scalar('ST_CONTAINS(string, string)', "Whether a shape contains a point. A polygon's edge is outside it.", contains),
];
