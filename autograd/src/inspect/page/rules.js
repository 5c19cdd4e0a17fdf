// Writes a rule in the reader's own names, and for scalars with the numbers put in.
'use strict';

/* exported RuleText */

class RuleText {
  /**
   * @param {string} rule All its formulas, to see which letters they use.
   * @param {Map<string, string>} names What the reader calls each tensor that has a letter.
   * @param {Set<string>} others The reader's names for the other tensors of the tape.
   */
  constructor(rule, names, others) {
    this.names = new Map(names);
    // A letter of the rule's own, such as the p of "p = softmax x", gives way to the reader's.
    const isTaken = (/** @type {string} */ word) =>
      others.has(word) || [...names.values()].includes(word);
    for (const [word] of rule.matchAll(RuleText.WORDS)) {
      if (!isTaken(word) || this.names.has(word) || word.length > 1) continue;
      let primed = `${word}′`;
      while (isTaken(primed)) primed += '′';
      this.names.set(word, primed);
    }
  }

  /** A word, with the ∇ before it. Superscripts are no part of it. */
  static WORDS = /∇?[A-Za-zα-ω][A-Za-z_0-9]*/g;

  /**
   * @param {string} text
   * @param {(word: string) => string | undefined} replacement
   * @returns {string}
   */
  static replaced(text, replacement) {
    return text.replace(RuleText.WORDS, (word, /** @type {number} */ at) => {
      const other = replacement(word);
      if (other === undefined || other === word) return word;
      const isAlone = word === text;
      const needsBrackets =
        !isAlone && /^[−-]|\d(e|[+−]\d)/.test(other) && !/^[A-Za-z]/.test(other);
      // 2x must not become 23.
      return (/\d/.test(text[at - 1] ?? '') ? ' · ' : '') + (needsBrackets ? `(${other})` : other);
    });
  }

  /**
   * @param {string} text
   * @returns {string}
   */
  named(text) {
    return RuleText.replaced(text, (word) => {
      const name = this.names.get(word.replace('∇', ''));
      return name && (word.startsWith('∇') ? `∇${name}` : name);
    });
  }

  /**
   * Works out one line: "= 2 · 3 = 6". Empty unless every number in it is known.
   * @param {string} line
   * @param {Map<string, string | undefined>} numbers By letter, with a ∇ for a gradient.
   * @returns {string}
   */
  static worked(line, numbers) {
    const [, left, right] = /^(\S+) = (.*)$/.exec(line) ?? [];
    const result = numbers.get(left);
    if (result === undefined) return '';
    const words = right.match(RuleText.WORDS) ?? [];
    const isUnknown = (/** @type {string} */ word) =>
      (numbers.has(word) || word.length === 1) && numbers.get(word) === undefined;
    if (words.some(isUnknown)) return `= ${result}`;
    const filled = RuleText.replaced(right, (word) => numbers.get(word));
    if (filled === result) return `= ${result}`;
    return `= ${filled}${right.includes(',') ? ', which is' : ' ='} ${result}`;
  }
}
