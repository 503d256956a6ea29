

yNegt*
T0

tRelux*
T0

xPlaceholder*
dtype0"Ð