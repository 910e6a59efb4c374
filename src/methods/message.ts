// Message/Send: a mail, or a post to a webhook, for each row.
import { z } from 'zod';
import type { WebhookSettings } from '../config/schemas/webhook.js';
import { LadingError, messageOf } from '../core/errors.js';
import { RowError } from '../mapping/rows/input-reader.js';
import { type Address, bindAddress, listOf, oneLine } from './messages/addresses.js';
import { builtIn, type Method, type SettingsLocation, settingError, text } from './method.js';
import type { RowView } from './row-view.js';
import { markupOf, type TextTemplate } from './text/liquid.js';
import { inlineText, loadText } from './text/load.js';

const addresses = z.union([text, z.array(text)], 'must be an address, or a list of them').optional();
const schema = z.strictObject({
  connection: text,
  template: text.optional(),
  text: text.optional(),
  subject: text.optional(),
  from: text.optional(),
  to: addresses,
  cc: addresses,
  bcc: addresses,
  replyTo: addresses,
});

type Fill<T = string> = (row: number) => T | RowError;

interface MessageTemplate {
  settings: z.output<typeof schema>;
  origin: SettingsLocation;
  body: TextTemplate | undefined;
  subject(view: RowView): Fill;
}

/** Combines several `Fill`s into one, which returns all their values or the first error. */
function combine<T extends Record<string, unknown>>(fills: { [Name in keyof T]: Fill<T[Name]> }): Fill<T> {
  return (row) => {
    const entries = Object.entries<Fill<unknown>>(fills).map(([name, fill]) => [name, fill(row)] as const);
    return (
      (entries.find(([, value]) => value instanceof RowError)?.[1] as RowError) ?? (Object.fromEntries(entries) as T)
    );
  };
}

async function openMail(
  url: string,
  folder: string,
  { settings, origin, body, subject }: MessageTemplate,
): Promise<Omit<Method, 'name'>> {
  if (listOf(settings.to).length === 0) throw settingError(origin, 'to', 'A mail needs "to", such as "{Email}"');
  if (!body) throw settingError(origin, 'template', 'A mail needs a "template" file, or a "text"');
  const server = new (await import('./messages/smtp.js')).Smtp(url, folder);
  const kind = markupOf(settings.template ?? '') === 'html' ? 'html' : 'text';
  return {
    effect: 'outside',
    close: () => server.close(),
    bind(view) {
      const list = (setting: 'to' | 'cc' | 'bcc' | 'replyTo'): Fill<Address[]> => {
        const fills = listOf(settings[setting]).map((each) => bindAddress(each, `the mail's "${setting}"`, view));
        return (row) => {
          const filled = fills.map((fill) => fill(row));
          return filled.find((each) => each instanceof RowError) ?? (filled as Address[]);
        };
      };
      const fill = combine({
        from: bindAddress(settings.from ?? server.from, `the mail's "from"`, view),
        to: list('to'),
        cc: list('cc'),
        bcc: list('bcc'),
        replyTo: list('replyTo'),
        subject: subject(view),
        content: body.bind(view),
      });
      return (row) => {
        const filled = fill(row);
        if (filled instanceof RowError) return filled;
        const { content, ...head } = filled;
        const mail = { ...head, subject: oneLine(head.subject), [kind]: content };
        return ({ idempotencyKey }) => server.send(mail, idempotencyKey);
      };
    },
  };
}

async function openWebhook(
  webhook: WebhookSettings,
  { settings, origin, body, subject }: MessageTemplate,
): Promise<Omit<Method, 'name'>> {
  for (const setting of ['from', 'cc', 'bcc', 'replyTo'] as const)
    if (settings[setting])
      throw settingError(origin, setting, `"${setting}" is for mail, and the connection is a webhook. Remove it`);
  const receiver = new (await import('./messages/webhook.js')).Webhook(webhook);

  function jsonOf(view: RowView): Fill {
    if (!body) return view.json();
    const content = body.bind(view);
    if (markupOf(settings.template ?? '') === 'json') {
      return (row) => {
        const json = content(row);
        try {
          if (typeof json === 'string') JSON.parse(json);
          return json;
        } catch (error) {
          return new RowError(
            `${body.name} does not give JSON: ${messageOf(error)}. Put quotes around each value`,
            undefined,
            undefined,
            'method_failed',
          );
        }
      };
    }
    const fill = combine({
      text: content,
      subject: subject(view),
      to: view.pattern([settings.to ?? []].flat().join(), '"to"'),
    });
    return (row) => {
      const parts = fill(row);
      return parts instanceof RowError
        ? parts
        : JSON.stringify({ ...parts, subject: parts.subject || undefined, to: parts.to || undefined });
    };
  }

  return {
    effect: 'outside',
    bind(view) {
      const fill = jsonOf(view);
      return (row) => {
        const json = fill(row);
        return json instanceof RowError
          ? json
          : ({ idempotencyKey, signal }) => receiver.post(json, idempotencyKey, signal);
      };
    },
  };
}

export const method = builtIn({
  schema,

  async open(settings, origin) {
    const { template, text: written, subject = '' } = settings;
    if (template && written)
      throw settingError(origin, 'text', 'A message takes "template" or "text", not both. Keep one');
    const liquid = /\{[{%]/.test(subject) ? inlineText(subject, 'subject', origin) : undefined;
    const message: MessageTemplate = {
      settings,
      origin,
      body: template ? await loadText(template, origin) : written ? inlineText(written, 'text', origin) : undefined,
      subject: (view) => liquid?.bind(view) ?? view.pattern(subject, 'the subject'),
    };
    const place = origin.locate('connection');
    const channel = origin.workspace.channel(settings.connection, origin.folder, place);
    return ('type' in channel ? openWebhook(channel, message) : openMail(channel.url, channel.folder, message)).catch(
      (error: unknown) => {
        throw error instanceof LadingError
          ? new LadingError(error.issues.map((issue) => ({ ...place, ...issue })))
          : error;
      },
    );
  },
});
