/** What the words of a field's name say of it. They are hints: the values have to bear them out. */

type Words = readonly string[];

function setOf(text: string): ReadonlySet<string> {
  return new Set(text.trim().split(/\s+/));
}

const DEVICES = setOf(`
  device dev deveui sensor meter host hostname node station machine instance server gateway probe logger asset equipment
  vehicle truck car bus vessel ship drone robot turbine inverter pump motor engine boiler tank panel battery cell buoy
  mast tower antenna camera thing tracker beacon module board plc controller channel serial imei mac vin mmsi eui sal pod
  container interface iface cpu core gpu disk rack room zone site location building floor plant line feeder circuit phase
  door valve well symbol ticker instrument service app endpoint queue region city source unit sku product store tenant`);
/** A number under one of these alone is a label. Under `cpu` or `battery` it is a reading. */
const NUMBERED_DEVICES = setOf('device sensor meter node station machine channel probe serial rack room floor slave');
const SERIES_NAMES = setOf(
  'name n key metric measurement measurand parameter param variable signal tag point quantity',
);
const LABEL_PARENTS = setOf('tags labels dimensions');
const EVENTS = setOf(`
  event message msg request req trace span session transaction tx txn correlation order batch run job record row packet
  frame reading sample uuid guid upload`);
const ID_ENDINGS = setOf('id ids uid uuid guid serial sn eui imei mmsi addr address');
const NUMBER_ENDINGS = setOf('no nr num number index idx');
const CODE_ENDINGS = setOf('pid port version revision rev crc checksum hash flags mask code zip lsn');
const SEQUENCES = setOf('seq seqno seqnum sequence fcnt nonce');
const LOOSE_SEQUENCES = setOf('n i no nr num number index idx offset tick frame msg message sample step iteration');
const STATES = setOf('state status mode quality condition alarm severity health stage gear');
const STATE_VALUES = setOf(`
  on off open opened closed shut idle run running stop stopped standby active inactive online offline up down ok fault
  failed normal auto manual enabled disabled charging discharging locked unlocked good bad`);
const COUNTER_ENDINGS = setOf('total counter count cnt kwh wh mwh kvarh varh');
const COUNTERS = setOf(`
  total counter count cnt cumulative cum accumulated kwh wh mwh kvarh varh energy consumption odometer odo mileage uptime
  runtime hours pulses cycles revolutions bytes octets packets pkts requests errors errs drops dropped retries reads
  writes sent recv received rx tx hits misses m3 litres liters gallons totalizer totaliser`);
const GAUGES = setOf(`
  temp temperature celsius degc humidity rh pressure hpa pa bar level depth height altitude elevation voltage volt volts
  current amp amps power watts kw speed velocity rpm position pos lat latitude lon lng longitude soc charge battery percent
  pct ratio rate frequency hz load usage used free available memory mem heap rss size length queue weight mass price
  fill fuel setpoint angle azimuth force torque co2 ppm ph moisture concentration drift offset mean avg average min max gauge`);
const DIRECTIONS = setOf('direction dir heading hdg bearing course cog yaw winddir winddirection wd wdir');
const ANGLES = setOf('azimuth az angle phase rotation orientation longitude lon lng ra deg degrees rad radians');
const ANGLE_UNITS = setOf('deg degree degrees rad radian radians true mag magnetic');
const NOT_ANGLES = setOf('temp temperature error rate speed velocity stdev std voltage current power');
const STAMPS = setOf('timestamp stamp ts datetime epoch');
const TIMES = setOf('time t at date when utc dt');
const TIME_UNITS = setOf('s sec secs seconds ms millis milliseconds us micros ns nanos nano unix utc iso epoch');
const MEASURED = setOf('event measured measurement observed observation sample sampled reading recorded acquired');
const HANDLED = setOf(
  'received receive recv rcv ingest ingested ingestion processed inserted kafka server upload uploaded',
);
const OTHER_MOMENTS = setOf('expiry expires expiration next until deadline due boot birth since installed calibrated');
const MOMENTS = setOf(
  'created updated modified measured observed recorded installed calibrated expires expiry deadline',
);
const DURATIONS = setOf('cpu user system idle busy wait io gc total elapsed response run up');
const SECRET_KEYS = setOf('api access private session');
const SECRETS = setOf('password passwd secret token apikey credential credentials authorization');

/** `windDirDeg`, `wind-dir_deg` and `WindDirDEG` all give wind, dir and deg. */
export function wordsOf(name: string): string[] {
  const parted = name
    .slice(0, 200)
    .replace(/k(?:Wh|VArh)/g, (unit) => ` ${unit.toLowerCase()} `)
    .replace(/([a-z\d])([A-Z])/g, '$1 $2');
  return parted.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

function has(words: Words, set: ReadonlySet<string>): boolean {
  return words.some((word) => set.has(word));
}

function endsIn(words: Words, set: ReadonlySet<string>): boolean {
  return set.has(words.at(-1) ?? '');
}

export function isIdName(words: Words): boolean {
  const isJoinedId = words.length === 1 && words[0].endsWith('id') && DEVICES.has(words[0].slice(0, -2));
  if (isJoinedId || endsIn(words, ID_ENDINGS)) return true;
  // A `uv_index` is a reading.
  return endsIn(words, NUMBER_ENDINGS) && (has(words, DEVICES) || has(words, EVENTS));
}

/** `device`: it names what is measured. `id`: it names something, which may be a single event. */
export function labelHintOf(path: Words, words: Words, isText: boolean): 'device' | 'id' | undefined {
  if (isText && isLabelPath(path)) return 'device';
  if (has(words, EVENTS) && !has(words, DEVICES)) return undefined;
  if (isIdName(words)) {
    const owner = words.length > 1 ? words : [words[0].replace(/id$/, ''), ...words, ...wordsOf(path.at(-2) ?? '')];
    return has(owner, DEVICES) ? 'device' : 'id';
  }
  if (!isText) return words.length === 1 && NUMBERED_DEVICES.has(words[0]) ? 'id' : undefined;
  // A unit of measurement goes with the name of the series.
  if (words.join() === 'unit') return 'id';
  return endsIn(words, DEVICES) || endsIn(words, SERIES_NAMES) ? 'device' : undefined;
}

/** Whether one value of it in a sample may well be joined by others. */
export function isDeviceName(path: Words, words: Words): boolean {
  return isLabelPath(path) || has(words, NUMBERED_DEVICES) || ['host', 'hostname', 'sal'].includes(words[0]);
}

export function isLabelPath(path: Words): boolean {
  return LABEL_PARENTS.has(path.at(-2)?.toLowerCase() ?? '');
}

export function isCodeName(words: Words): boolean {
  return endsIn(words, CODE_ENDINGS);
}

export function isSequenceName(words: Words): boolean {
  return endsIn(endsIn(words, NUMBER_ENDINGS) ? words.slice(0, -1) : words, SEQUENCES) || words.join() === 'f,cnt';
}

/** It is a sequence number if it goes up by one. */
export function maySequence(words: Words): boolean {
  return endsIn(words, LOOSE_SEQUENCES);
}

/** By convention, fields that the middleware adds. */
export function isPrivateName(path: Words): boolean {
  return /^(?:private_|__)/.test(path[0] ?? '');
}

export function isSecretName(words: Words): boolean {
  return has(words, SECRETS) || (words.at(-1) === 'key' && has(words, SECRET_KEYS));
}

export function isStateName(words: Words): boolean {
  return endsIn(words, STATES) || (words.at(-1) === 'code' && has(words, STATES));
}

/** A `pump` that is on and off is a state, whatever its name says. */
export function areStateValues(values: readonly unknown[]): boolean {
  const distinct = [...new Set(values)];
  const known = distinct.filter((value) => typeof value === 'string' && STATE_VALUES.has(value.toLowerCase()));
  return known.length > 0 && known.length >= distinct.length / 2;
}

export function riseHintOf(words: Words, units = ''): 'counter' | 'gauge' | undefined {
  const unitWords = wordsOf(units);
  if (endsIn(words, COUNTER_ENDINGS) || endsIn(unitWords, COUNTER_ENDINGS)) return 'counter';
  if (has(words, GAUGES) || /^(?:deg|°|rad|%|(?:[mk]?[VAWN]|K|[hkM]?Pa|Hz|[mu]m)$)/.test(units)) return 'gauge';
  return has(words, COUNTERS) ? 'counter' : undefined;
}

/** A `direction` always goes round. An `angle` may have end stops. */
export function angleHintOf(words: Words): 'direction' | 'angle' | undefined {
  if (has(words, NOT_ANGLES)) return undefined;
  const named = words.filter((word) => !ANGLE_UNITS.has(word) && !/^\d+m?$/.test(word));
  if (endsIn(named, DIRECTIONS) || (named.join() === 'wind' && words.length > 1)) return 'direction';
  return has(words, ANGLES) ? 'angle' : undefined;
}

function withoutTimeUnit(words: Words): Words {
  return words.length > 1 && endsIn(words, TIME_UNITS) ? withoutTimeUnit(words.slice(0, -1)) : words;
}

/** Unlike `response_time`, it is never a reading. */
export function isStampName(words: Words): boolean {
  return endsIn(withoutTimeUnit(words), STAMPS);
}

export function isTimeName(words: Words): boolean {
  return isStampName(words) || (endsIn(withoutTimeUnit(words), TIMES) && !has(words, DURATIONS));
}

/** Such as `installed` or `expires`. */
export function isMomentName(words: Words): boolean {
  return isTimeName(words) || endsIn(withoutTimeUnit(words), MOMENTS);
}

/** 3 for the time of measurement, down to 0 for a time that is not the message's. */
export function timeRankOf(words: Words): number {
  if (has(words, OTHER_MOMENTS)) return 0;
  if (has(words, HANDLED)) return 1;
  return has(words, MEASURED) || (isTimeName(words) && withoutTimeUnit(words).length === 1) ? 3 : 2;
}
