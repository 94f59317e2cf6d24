// Loads a trace in Perfetto's trace processor, and fails if that finds any error in it.
// Then it prints each flow, as the slices around its two ends, and the results of the queries.
//
//     node perfetto.cjs BUNDLE TRACE [QUERY...]
//
// BUNDLE is the folder of Perfetto's web UI that holds engine_bundle.js and its WebAssembly.
// Perfetto drops a flow with a missing end without an error, so tests must check the flows too.
// Each query must select one column of text.

const fs = require("node:fs");
const path = require("node:path");

const IMPORT_ERRORS = `select name || '=' || value from stats
  where severity in ('error', 'data_loss') and value > 0`;
const FLOWS = `select 'flow: ' || ifnull(a_parent.name || ' > ', '') || a.name
    || ' -> ' || ifnull(b_parent.name || ' > ', '') || b.name
  from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
  left join slice a_parent on a_parent.id = a.parent_id
  left join slice b_parent on b_parent.id = b.parent_id order by a.ts, b.ts`;

// These numbers are from Perfetto's protos/perfetto/trace_processor/trace_processor.proto.
const STREAM = { message: 1 };
const RPC = { sequence: 1, request: 2, fatalError: 5 };
const APPEND = { method: 1, argument: 101, result: 201, error: 2 };
const FINALIZE = { method: 2, result: 212, error: 1 };
const QUERY = { method: 3, argument: 103, result: 203, error: 2, sql: 1, batch: 3, texts: 5 };

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

/** Encodes one field of a protobuf message, whose value is a number or bytes. */
function encode(field, value) {
  if (typeof value === "number") return Buffer.from([...varint(field << 3), ...varint(value)]);
  return Buffer.concat([
    Buffer.from([...varint((field << 3) | 2), ...varint(value.length)]),
    value,
  ]);
}

/** Returns the bytes of every occurrence of a field in these protobuf messages. */
function decode(messages, field) {
  const values = [];
  for (const bytes of messages) {
    let at = 0;
    const takeVarint = () =>
      bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * takeVarint();
    while (at < bytes.length) {
      const tag = takeVarint();
      const size = takeVarint();
      // The replies hold only varints, which have just been skipped, and bytes.
      if ((tag & 7) === 0) continue;
      if (tag >> 3 === field) values.push(bytes.subarray(at, at + size));
      at += size;
    }
  }
  return values;
}

/** The bundle is written for a web worker. This runs it with the little of one that it needs. */
async function startWorker(bundle, port) {
  class XMLHttpRequest {
    open(_method, url) {
      this.response = fs.readFileSync(path.join(bundle, path.basename(url)));
    }
    send() {}
  }
  const self = { location: { href: "file:///" } };
  // Node's own names are hidden, as the bundle refuses to run under Node.
  const globals = { self, XMLHttpRequest, WorkerGlobalScope: class {}, process: undefined };
  const code = fs.readFileSync(path.join(bundle, "engine_bundle.js"), "utf8");
  new Function(...Object.keys(globals), code)(...Object.values(globals));
  await new Promise(setImmediate);
  self.onmessage({ data: port });
}

async function main(bundle, trace, ...queries) {
  const replies = [];
  const port = { postMessage: (bytes) => replies.push(bytes) };
  await startWorker(bundle, port);

  let sequence = 0;
  function call(kind, argument) {
    const fields = [encode(RPC.sequence, sequence++), encode(RPC.request, kind.method)];
    if (argument) fields.push(encode(kind.argument, argument));
    port.onmessage({ data: encode(STREAM.message, Buffer.concat(fields)) });
    const messages = decode([Buffer.concat(replies.splice(0))], STREAM.message);
    const results = decode(messages, kind.result);
    const error = [...decode(messages, RPC.fatalError), ...decode(results, kind.error)].join("");
    if (error) throw new Error(error);
    return results;
  }
  function query(sql) {
    const batches = decode(call(QUERY, encode(QUERY.sql, Buffer.from(sql))), QUERY.batch);
    return decode(batches, QUERY.texts).join("").split("\0").slice(0, -1);
  }

  call(APPEND, fs.readFileSync(trace));
  call(FINALIZE);
  const errors = query(IMPORT_ERRORS);
  if (errors.length > 0) throw new Error(`import errors in ${trace}: ${errors.join(" ")}`);
  for (const row of [FLOWS, ...queries].flatMap(query)) console.log(row);
}

// Node's own report of an error would quote the bundle, which is one huge line.
main(...process.argv.slice(2)).catch((error) => {
  console.error(`perfetto: ${error.message ?? error}`);
  process.exitCode = 1;
});
