// Uses the HTML report as a reader would, and leaves what it saw in the attribute data-seen.
(function () {
    'use strict';

    /** @type {(selector: string) => HTMLElement[]} */
    const all = (selector) => Array.from(document.querySelectorAll(selector));
    const counts = () => all('#rows tbody tr:not([hidden]) td:first-child').map((cell) => cell.textContent);

    /** @type {(title: string) => string} */
    function sortBy(title) {
        all('#rows button').filter((button) => button.textContent === title)[0].click();
        return `${title} ${counts()}`;
    }

    /** @type {(section: string, text: string) => void} */
    function search(section, text) {
        const input = /** @type {HTMLInputElement} */ (all(`${section} input`)[0]);
        input.value = text;
        input.dispatchEvent(new Event('input'));
    }

    const seen = [`rows ${counts()}`, sortBy('samples'), sortBy('samples'), sortBy('symbol')];
    search('#rows', 'ONERROR');
    seen.push(`found ${counts()}`, `${all('#rows small')[0].textContent}`);
    search('#flames', '^sort$');
    seen.push(`${all('.matched')[0].textContent}`);
    const heat = all('#time tr:nth-child(2) td');
    seen.push(`heat ${heat.map((cell) => cell.title)}`);
    seen.push(`shades ${new Set(heat.map((cell) => getComputedStyle(cell).backgroundColor)).size}`);
    seen.push(`frames ${getComputedStyle(all('.frame')[0]).cursor}`);
    const jumps = all('#code a').map((link) => document.querySelector(`${link.getAttribute('href')}`));
    seen.push(`jumps ${jumps.length > 0 && jumps.every(Boolean)}`);
    seen.push(`elements ${all('img, i').length}`, `unlisted ${document.body.hasAttribute('data-ran')}`);
    document.body.setAttribute('data-seen', seen.join('|'));
})();
