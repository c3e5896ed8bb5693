import { z } from 'zod';
import { messageOf } from '../../../platform/errors.ts';
import { seconds, section } from '../../../platform/settings.ts';

const score = z.number().min(0).max(1);

const pattern = z.string().transform((source, context) => {
  try {
    return new RegExp(source, 'iu');
  } catch (error) {
    context.addIssue(`is not a regular expression: ${messageOf(error)}`);
    return z.NEVER;
  }
});

const rule = z
  .strictObject({
    words: z.array(z.string().regex(/[\p{L}\p{N}]/u, 'must hold a word')).default([]),
    pattern: pattern.optional(),
    score,
  })
  .refine(({ words, pattern }) => words.length > 0 || pattern, 'needs "words" or a "pattern"');

export const moderationSchema = section(
  z
    .strictObject({
      rules: section(z.array(rule), []),
      classifierUrl: z
        .url({ protocol: /^https?$/, abort: true, error: 'expected an http:// or https:// URL' })
        // fetch refuses such a URL, with an error that would put it in the log.
        .refine(
          (url) => !new URL(url).username && !new URL(url).password,
          'cannot hold a password. Set CLASSIFIER_TOKEN',
        )
        .nullish(),
      classifierSeconds: seconds.max(60).default(5),
      publishBelow: score.default(0.4),
      rejectFrom: score.default(0.9),
    })
    .refine(({ publishBelow, rejectFrom }) => publishBelow <= rejectFrom, {
      path: ['publishBelow'],
      error: 'cannot be above rejectFrom',
    }),
);

export type ModerationPolicy = z.output<typeof moderationSchema>;
