// A Matrix app that a test works. Each line of input is a call, and each line of output a result or an event.
import { createCipheriv, createHash, randomBytes } from "node:crypto";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [modules, baseUrl, user, password] = process.argv.slice(2);
/** @param {object} line */
const write = (line) => process.stdout.write(JSON.stringify(line) + "\n");
console.log = console.info = console.debug = console.trace = console.warn = () => {};
const sdk = await import(pathToFileURL(`${modules}/matrix-js-sdk/lib/index.js`).href);
const { OnlySignedDevicesIsolationMode } = await import(pathToFileURL(`${modules}/matrix-js-sdk/lib/crypto-api/index.js`).href);

const proof = { type: "m.login.password", identifier: { type: "m.id.user", user }, password };
const login = await sdk.createClient({ baseUrl }).loginRequest(proof);
const client = sdk.createClient({ baseUrl, userId: user, accessToken: login.access_token, deviceId: login.device_id });
await client.initRustCrypto({ useIndexedDB: false });
const crypto = client.getCrypto();

/** @param {any} event a MatrixEvent */
function show(event) {
  if (event.getSender() === user || event.isState()) return;
  const [id, room, sender, type] = [event.getId(), event.getRoomId(), event.getSender(), event.getType()];
  const content = event.getClearContent() ?? event.getOriginalContent();
  write({ event: { id, room, sender, type, content, redacts: event.event.redacts, encrypted: event.isEncrypted(), unreadable: event.isDecryptionFailure() } });
}
client.on("event", (/** @type {any} */ event) => event.getRoomId() && !event.isEncrypted() && show(event));
client.on("Event.decrypted", show);
const synced = new Promise((resolve) => client.once("sync", resolve));
await client.startClient({ pollTimeout: 2000 });
await synced;

/** @param {() => unknown} met */
async function until(met) {
  while (!(await met())) await new Promise((resolve) => setTimeout(resolve, 20));
}

/** @param {Buffer} key @param {Buffer} iv @param {Buffer} data */
const ctr = (key, iv, data) => createCipheriv("aes-256-ctr", key, iv).update(data);
/** @param {Buffer} data */
const unpadded = (data) => data.toString("base64").replace(/=+$/, "");
/** @param {Buffer} data */
const hash = (data) => unpadded(createHash("sha256").update(data).digest());

/** @type {Record<string, (...args: any[]) => Promise<unknown>>} */
const calls = {
  beStrict: async () => crypto.setDeviceIsolationMode(new OnlySignedDevicesIsolationMode()),
  async newIdentity() {
    await crypto.bootstrapCrossSigning({ setupNewCrossSigning: true, authUploadDeviceSigningKeys: (/** @type {Function} */ upload) => upload(proof) });
    await crypto.userHasCrossSigningKeys(user, true);
    return crypto.getCrossSigningKeyId();
  },
  device: async () => login.device_id,
  async sign(device) {
    await until(async () => (await crypto.userHasCrossSigningKeys(user, true)) && (await crypto.getUserDeviceInfo([user])).get(user).has(device));
    await crypto.crossSignDevice(device);
  },
  async create(encrypted, invite) {
    const initial_state = encrypted ? [{ type: "m.room.encryption", state_key: "", content: { algorithm: "m.megolm.v1.aes-sha2" } }] : [];
    const { room_id } = await client.createRoom({ preset: "trusted_private_chat", initial_state });
    for (const other of invite) await client.invite(room_id, other);
    await until(() => invite.every((/** @type {string} */ other) => client.getRoom(room_id)?.getMember(other)));
    return room_id;
  },
  async join(room) {
    await client.joinRoom(room);
    await until(() => client.getRoom(room)?.getMyMembership() === "join");
  },
  discard: (room) => crypto.forceDiscardSession(room),
  leave: async (room) => void (await client.leave(room)),
  async invitation() {
    const find = () => client.getRooms().find((/** @type {any} */ room) => room.getMyMembership() === "invite");
    await until(find);
    return find().roomId;
  },
  awaitMember: (room, other) => until(() => client.getRoom(room)?.getMember(other)?.membership === "join"),
  send: async (room, type, content) => (await client.sendEvent(room, type, content)).event_id,
  sendAsIs: async (room, type, content) =>
    (await client.http.authedRequest("PUT", `/rooms/${encodeURIComponent(room)}/send/${type}/${randomBytes(8).toString("hex")}`, undefined, content)).event_id,
  replay: async (room, id) => calls.sendAsIs(room, "m.room.encrypted", (await client.fetchRoomEvent(room, id)).content),
  async seal(room, type, content) {
    const event = new sdk.MatrixEvent({ type, content, room_id: room });
    await crypto.encryptEvent(event, client.getRoom(room));
    return event.getWireContent();
  },
  async upload(base64) {
    const [key, iv] = [randomBytes(32), Buffer.concat([randomBytes(8), Buffer.alloc(8)])];
    const sealed = ctr(key, iv, Buffer.from(base64, "base64"));
    const { content_uri: url } = await client.uploadContent(sealed, { type: "application/octet-stream" });
    const jwk = { kty: "oct", alg: "A256CTR", ext: true, key_ops: ["encrypt", "decrypt"], k: key.toString("base64url") };
    return { v: "v2", url, key: jwk, iv: unpadded(iv), hashes: { sha256: hash(sealed) } };
  },
  async download(file) {
    const sealed = Buffer.from(await (await fetch(client.mxcUrlToHttp(file.url))).arrayBuffer());
    if (hash(sealed) !== file.hashes.sha256) throw new Error("the file's hash is wrong");
    return ctr(Buffer.from(file.key.k, "base64url"), Buffer.from(file.iv, "base64"), sealed).toString("base64");
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  await calls[name](...args).then(
    (result) => write({ result }),
    (error) => write({ error: String(error) }),
  );
}
process.exit();
