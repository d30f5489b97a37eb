// The fields of OTLP that we send. Tests decode our bytes under the official schemas.
import type { Schema } from './protobuf';

const ANY_VALUE: Record<string, Schema[string]> = {
  stringValue: [1, 'string'],
  boolValue: [2, 'varint'],
  intValue: [3, 'varint'],
  doubleValue: [4, 'double'],
};
ANY_VALUE.arrayValue = [5, { values: [1, ANY_VALUE] }];

const KEY_VALUE: Schema = { key: [1, 'string'], value: [2, ANY_VALUE] };

/** What the messages for one resource, and for one scope, hold before their spans or metrics. */
export const RESOURCE_HEAD: Schema = { resource: [1, { attributes: [1, KEY_VALUE] }] };
export const SCOPE_HEAD: Schema = { scope: [1, { name: [1, 'string'], version: [2, 'string'] }] };

export const SPAN: Schema = {
  traceId: [1, 'hex'],
  spanId: [2, 'hex'],
  traceState: [3, 'string'],
  parentSpanId: [4, 'hex'],
  name: [5, 'string'],
  kind: [6, 'varint'],
  startTimeUnixNano: [7, 'fixed64'],
  endTimeUnixNano: [8, 'fixed64'],
  attributes: [9, KEY_VALUE],
  droppedAttributesCount: [10, 'varint'],
  status: [15, { message: [2, 'string'], code: [3, 'varint'] }],
  flags: [16, 'fixed32'],
};

const PERIOD: Schema = { startTimeUnixNano: [2, 'fixed64'], timeUnixNano: [3, 'fixed64'] };

const NUMBER_POINT: Schema = {
  ...PERIOD,
  asDouble: [4, 'double'],
  asInt: [6, 'fixed64'],
  attributes: [7, KEY_VALUE],
};

const HISTOGRAM_POINT: Schema = {
  ...PERIOD,
  count: [4, 'fixed64'],
  sum: [5, 'double'],
  bucketCounts: [6, 'fixed64'],
  explicitBounds: [7, 'double'],
  attributes: [9, KEY_VALUE],
  min: [11, 'double'],
  max: [12, 'double'],
};

export const METRIC: Schema = {
  name: [1, 'string'],
  description: [2, 'string'],
  unit: [3, 'string'],
  gauge: [5, { dataPoints: [1, NUMBER_POINT] }],
  sum: [
    7,
    { dataPoints: [1, NUMBER_POINT], aggregationTemporality: [2, 'varint'], isMonotonic: [3, 'varint'] },
  ],
  histogram: [9, { dataPoints: [1, HISTOGRAM_POINT], aggregationTemporality: [2, 'varint'] }],
};
