import type { Attributes } from '@kernspan/core';
import { keyValues, type Message } from '../encoding/model';

/** The series of one metric. Past `limit`, new ones share the overflow series that OpenTelemetry defines. */
export class SeriesTable<Value> {
  private readonly series = new Map<string, { attributes: Attributes; value: Value }>();

  constructor(
    private readonly limit: number,
    private readonly create: () => Value,
  ) {}

  get(wanted: Attributes): Value {
    const attributes =
      this.series.size < this.limit || this.series.has(JSON.stringify(wanted)) ? wanted : OVERFLOW;
    const key = JSON.stringify(attributes);
    const found = this.series.get(key) ?? { attributes, value: this.create() };
    this.series.set(key, found);
    return found.value;
  }

  /** One data point for each series. */
  points(fields: (value: Value) => Message): Message[] {
    return Array.from(this.series.values(), ({ attributes, value }) => ({
      attributes: keyValues(attributes),
      ...fields(value),
    }));
  }

  clear(): void {
    this.series.clear();
  }
}

const OVERFLOW = { 'otel.metric.overflow': true };
