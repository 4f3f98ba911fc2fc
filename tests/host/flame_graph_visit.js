// Uses a flame graph as a reader would, and leaves what it saw in the attribute data-seen.
(function () {
    'use strict';

    /** @type {(selector: string) => Element} */
    const find = (selector) => /** @type {Element} */ (document.querySelector(selector));
    /** @type {(name: string) => Element} */
    const frame = (name) =>
        Array.from(document.querySelectorAll('.frame')).filter((each) => each.children[2].textContent === name)[0];
    /** @type {(name: string) => DOMRect} */
    const box = (name) => frame(name).children[1].getBoundingClientRect();
    /** @type {(name: string) => number} */
    const width = (name) => Math.round((100 * box(name).width) / box('all').width);
    /** @type {(name: string) => string} */
    const colour = (name) => getComputedStyle(frame(name).children[1]).fill;

    /** @type {(where: DOMRect, type: string) => void} */
    function point(where, type) {
        const hit = /** @type {Element} */ (document.elementFromPoint(where.left + 8, where.top + 8));
        hit.dispatchEvent(new MouseEvent(type, { bubbles: true }));
    }

    /** @type {(text: string) => string} */
    function search(text) {
        /** @type {HTMLInputElement} */ (find('input')).value = text;
        find('input').dispatchEvent(new Event('input'));
        return `${document.querySelectorAll('.match').length} frames ${find('.matched').textContent}`;
    }

    const seen = [`colours ${new Set(['main', 'vfs_read', 'script'].map(colour)).size}`, `load ${width('load')}`];
    point(box('load'), 'click');
    seen.push(`zoomed ${width('main')} ${width('load')} ${width('vfs_read')} ${width('sort')}`);
    point(box('vfs_read'), 'mouseenter');
    seen.push(find('.details').textContent || '');
    point(find('button').getBoundingClientRect(), 'click');
    seen.push(`reset ${width('load')} ${width('sort')}`, search('^SORT$'), search('alert('));
    seen.push(`elements ${document.querySelectorAll('img, i').length}`);
    find('.flame-graph').setAttribute('data-seen', seen.join('|'));
})();
