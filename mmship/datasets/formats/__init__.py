"""Readers of annotation formats.

A reader is a module with two functions: ``label_files(source)`` lists the files that are in its
format, and ``read(source, file)`` yields a ``Record`` for each image that one of them labels.
"""

FORMAT_NAMES = ('coco', 'voc', 'yolo', 'labelme', 'isat', 'masks')
